#include "tests/unit/dcprof-collector/fake_collector.h"

#include <stdio.h>

#include "daemon/collector/events.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/step_lifecycle.h"
#include "lib/util/alloc.h"

struct collector *fake_collector_create(struct config *config,
                                        const struct layer_ops *const ops[LAYER_COUNT])
{
    static const struct layer_ops nothing;
    const struct layer_ops *all[LAYER_COUNT];

    for (size_t i = 0; i < LAYER_COUNT; i++)
        all[i] = ops && ops[i] ? ops[i] : &nothing;
    config_set_defaults(config);

    struct collector *collector = collector_create(config, NULL, NULL, all);
    collector->maps.steps = xcalloc(STEP_SLOTS, sizeof *collector->maps.steps);
    collector->maps.users = xcalloc(STEP_SLOTS, sizeof *collector->maps.users);
    return collector;
}

void fake_collector_destroy(struct collector *collector)
{
    while (collector->steps)
        step_destroy(collector->steps);
    free((void *)collector->maps.steps);
    free((void *)collector->maps.users);
    collector->maps = (struct shared_maps){0};
    collector_destroy(collector);
}

struct step *fake_try_step(struct collector *collector, uint32_t uid, uint32_t layers,
                           struct error *error)
{
    struct step_begin request = {.key = {.step = "0", .uid = uid},
                                 .layers = layers,
                                 .het_offset = NONE,
                                 .task_count = 2,
                                 .node = "n1"};
    struct step *step = step_create(collector, &request, 0, error);

    if (step) {
        layers_load(step);
        step_start(step);
    }
    return step;
}

struct step *fake_step(struct collector *collector, uint32_t layers)
{
    return fake_try_step(collector, 1000, layers, &(struct error){0});
}

struct process *fake_fork(struct step *step, uint64_t parent, uint64_t child)
{
    struct fork_event event = {.header = {child, step->id, .type = PROCESS_FORK},
                               .parent = parent,
                               .time_ns = ktime_now_ns(),
                               .pid = child,
                               .parent_pid = parent};

    events_handle(step->collector, &event.header, sizeof event);
    return step_find_process(step, child);
}

void fake_exec(struct step *step, uint64_t process, const char *comm,
               const char *const environment[RANK_VARIABLES])
{
    struct exec_event event = {.header = {process, step->id, .type = PROCESS_EXEC},
                               .time_ns = ktime_now_ns()};

    snprintf(event.comm, sizeof event.comm, "%s", comm);
    for (size_t i = 0; environment && i < RANK_VARIABLES; i++) {
        struct variable *variable = &event.variables[i];

        if (!environment[i])
            continue;
        snprintf(variable->head, sizeof variable->head, "%s", environment[i]);
        memcpy(&variable->digest, variable->head, sizeof variable->digest);
    }
    events_handle(step->collector, &event.header, sizeof event);
}

void fake_exit(struct step *step, uint64_t process, int64_t cpu_us, int wait_status)
{
    struct usage_event event = {.header = {process, step->id, .type = PROCESS_USAGE},
                                .increase = {[USAGE_PROCESSES] = 1, [USAGE_RUN_NS] = cpu_us * 1000},
                                .end_ns = ktime_now_ns(),
                                .wait_status = wait_status};

    events_handle(step->collector, &event.header, sizeof event);
}
