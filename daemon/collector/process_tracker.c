#include "daemon/collector/process_tracker.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <sys/stat.h>

#include "daemon/collector/events.h"
#include "daemon/collector/iterator.h"
#include "daemon/collector/process.h"
#include "daemon/collector/rank_identity.h"
#include "daemon/collector/shared_maps.h"
#include "daemon/collector/step_lifecycle.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "process.skel.h"

struct process_tracker {
    struct collector *collector;
    struct process_bpf *bpf;
    uint64_t tasks_added;

    pthread_t loading_thread;
    bool has_thread, load_failed, is_loaded;
    struct error load_error;
};

static void on_scanned_task(struct step *step, const void *record)
{
    process_add_usage(step, record)->seen_in_scan = step->collector->scan_count;
}

int process_tracker_scan(struct process_tracker *tracker, struct error *error)
{
    if (!tracker->is_loaded)
        return 0;
    tracker->collector->scan_count++;
    return iterator_visit(tracker->collector, tracker->bpf->links.scan_tasks,
                          sizeof(struct usage_event), on_scanned_task, error);
}

/* The pid as our /proc has it; NONE if the task is outside our PID namespace. */
static int64_t pid_of(int pidfd)
{
    char *path = xasprintf("/proc/self/fdinfo/%d", pidfd);
    struct buffer text = {0};
    struct error ignored;
    const char *line = file_read(path, 4096, &text, &ignored) ? NULL : strstr(text.data, "\nPid:");
    int64_t pid = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;

    buffer_free(&text);
    free(path);
    return pid > 0 ? pid : NONE;
}

int process_tracker_add_task(struct step *step, int pidfd, int64_t rank, struct error *error)
{
    struct process_tracker *tracker = step->collector->tracker;
    struct member member = {
        .process = ++tracker->tasks_added << PID_BITS,
        .step = step->id,
        .foreign = true,
    };

    if (step->tracked &&
        bpf_map_update_elem(bpf_map__fd(tracker->bpf->maps.members), &pidfd, &member, 0) < 0)
        return error_errno(error, "cannot follow a task");
    step_add_task(step, member.process, pid_of(pidfd), rank);
    return 0;
}

static int register_variables(struct process_bpf *bpf, struct error *error)
{
    for (uint32_t i = 0; i < RANK_VARIABLES; i++) {
        struct variable_name name = {0};

        snprintf(name.text, sizeof name.text, "%s", rank_variable_names[i]);
        if (bpf_map_update_elem(bpf_map__fd(bpf->maps.variable_indexes), &name, &i, 0))
            return error_errno(error, "cannot watch %s", name.text);
    }
    return 0;
}

static int load_programs(struct process_tracker *tracker, struct error *error)
{
    const struct loader *loader = tracker->collector->loader;
    struct stat namespace;

    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return error_errno(error, "cannot read /proc/self/ns/pid");
    tracker->bpf = LOADER_OPEN(loader, process, error);
    if (!tracker->bpf)
        return -1;
    tracker->bpf->rodata->pid_namespace = namespace.st_ino;
    if (loader_load(loader, tracker->bpf->skeleton, error) < 0 ||
        register_variables(tracker->bpf, error) < 0)
        return -1;
    if (process_bpf__attach(tracker->bpf) < 0)
        return error_errno(error, "cannot attach the BPF programs");
    return 0;
}

static void *load_in_background(void *context)
{
    struct process_tracker *tracker = context;

    tracker->load_failed = load_programs(tracker, &tracker->load_error) < 0;
    return NULL;
}

void process_tracker_begin_loading(struct process_tracker *tracker)
{
    if (tracker->is_loaded)
        return;
    tracker->load_failed = loader_prepare(tracker->collector->loader, &tracker->load_error) < 0;
    if (tracker->load_failed)
        return;
    tracker->has_thread =
        pthread_create(&tracker->loading_thread, NULL, load_in_background, tracker) == 0;
    if (!tracker->has_thread)
        load_in_background(tracker);
}

static void unload(struct process_tracker *tracker)
{
    events_close(tracker->collector);
    shared_maps_close(&tracker->collector->maps);
    process_bpf__destroy(tracker->bpf);
    tracker->bpf = NULL;
}

int process_tracker_finish_loading(struct process_tracker *tracker, struct error *error)
{
    struct collector *collector = tracker->collector;

    if (tracker->is_loaded)
        return 0;
    if (tracker->has_thread)
        pthread_join(tracker->loading_thread, NULL);
    tracker->has_thread = false;
    *error = tracker->load_error;
    tracker->is_loaded = !tracker->load_failed &&
                         shared_maps_open(&collector->maps, collector->loader, error) == 0 &&
                         events_open(collector, error) == 0;
    if (tracker->is_loaded)
        return 0;
    unload(tracker);
    return -1;
}

struct process_tracker *process_tracker_create(struct collector *collector)
{
    struct process_tracker *tracker = xcalloc(1, sizeof *tracker);

    tracker->collector = collector;
    return tracker;
}

void process_tracker_destroy(struct process_tracker *tracker)
{
    unload(tracker);
    free(tracker);
}
