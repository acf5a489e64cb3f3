#include "daemon/collector/collector.h"

#include <unistd.h>

#include "daemon/collector/events.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/process.h"
#include "daemon/collector/process_tracker.h"
#include "daemon/collector/step_lifecycle.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"

struct collector *collector_create(const struct config *config, const char *config_path,
                                   struct event_base *loop,
                                   const struct layer_ops *const ops[LAYER_COUNT])
{
    struct collector *collector = xcalloc(1, sizeof *collector);

    collector->config = config;
    collector->config_path = config_path;
    collector->loop = loop;
    collector->loader = loader_create();
    collector->tracker = process_tracker_create(collector);
    collector->kernel_counts_bytes = access("/proc/self/io", F_OK) == 0;
    layers_create(collector, ops);
    return collector;
}

void collector_destroy(struct collector *collector)
{
    layers_destroy(collector);
    process_tracker_destroy(collector->tracker);
    loader_destroy(collector->loader);
    free(collector);
}

struct step *collector_begin_step(struct collector *collector, const struct step_begin *request,
                                  pid_t host_pid, struct error *error)
{
    struct step *step = step_create(collector, request, host_pid, error);
    struct error untracked;

    if (!step)
        return NULL;
    process_tracker_begin_loading(collector->tracker);
    layers_load(step);
    if (process_tracker_finish_loading(collector->tracker, &untracked) < 0) {
        log_line("processes are not measured: %s", untracked.text);
        step_blind_spot(step, "Processes were not measured: %s.", untracked.text);
    }
    step_start(step);
    return step;
}

static void flush_ending_steps(const struct collector *collector)
{
    for (const struct step *step = collector->steps; step; step = step->next)
        if (step->ending)
            events_flush(step);
}

void collector_collect(struct collector *collector)
{
    struct error error;

    events_drain(collector);
    int scanned = process_tracker_scan(collector->tracker, &error);
    /* A layer may be unable to read its maps until it has had the events that go with them. */
    flush_ending_steps(collector);
    layers_collect(collector);
    /* A process that the scan did not find has sent its exit by now, unless that was lost. */
    events_drain(collector);
    flush_ending_steps(collector);

    for (struct step *step = collector->steps; step; step = step->next) {
        if (!step->tracked)
            continue;
        if (scanned < 0)
            step_blind_spot(step, "Running processes were not measured: %s.", error.text);
        else
            processes_end_unseen(step);
        processes_take_spill(step);
    }
    processes_retire(collector);
}
