#include "daemon/collector/process_tracker.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/process.h"
#include "daemon/collector/quota.h"
#include "daemon/collector/rank_identity.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "process.skel.h"

enum {
    SLOTS_BYTES = STEP_SLOTS * sizeof(struct step_slot),
    USERS_BYTES = STEP_SLOTS * sizeof(struct holdings),
    /* The programs' process IDs have a pid below this bit, and ours have 0 there. */
    TASK_ID_SHIFT = 22,
    SETTLE_TRIES = 100,
    SETTLE_PAUSE_US = 200,
};

static struct {
    pthread_t thread;
    bool has_thread, failed;
    struct error error;
} loading;

static struct {
    const struct layer_context *context;
    struct process_bpf *programs;
    struct step_slot *slots;
    struct holdings *users;
    struct ring_buffer *ring;
    struct event *ring_ready;
    bool draining;
    size_t drained_bytes;
    uint64_t tasks_added, scans;
} tracker;

static void handle_process_event(struct step *step, const struct event_header *event)
{
    if (event->type == PROCESS_FORK)
        process_forked(step, (const struct fork_event *)event)->seen_in_scan = tracker.scans;
    else if (event->type == PROCESS_EXEC)
        process_execed(step, (const struct exec_event *)event);
    else
        process_used(step, (const struct usage_event *)event);
}

static int handle_event(void *unused, void *data, size_t size)
{
    const struct event_header *event = data;
    struct step *step = step_find(event->step);

    (void)unused;
    if (step) {
        step->drained_bytes += size;
        shares_give_back(step, SHARED_EVENT_BYTES, (int64_t)size);
        if (!event->layer)
            handle_process_event(step, event);
        for (const struct collector_layer *const *each = all_layers; *each; each++)
            if ((*each)->layers & event->layer && (*each)->layers & step->layers && (*each)->event)
                (*each)->event(step, event, size);
    }
    /* A flood must not keep the collector from its other work. */
    tracker.drained_bytes += size;
    return tracker.drained_bytes < EVENT_RING_BYTES ? 0 : -1;
}

void tracker_drain(void)
{
    if (tracker.draining || !tracker.ring)
        return;
    tracker.draining = true;
    tracker.drained_bytes = 0;
    ring_buffer__consume(tracker.ring);
    tracker.draining = false;
}

/* Processes are freed here alone, where no layer is in the middle of using one. */
static void retire_processes(void)
{
    for (struct step *step = steps_first(); step; step = step->next)
        processes_retire(step);
}

static void on_ring_ready(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    tracker_drain();
    retire_processes();
}

static void on_scanned_task(const void *record)
{
    const struct usage_event *event = record;
    struct step *step = step_find(event->header.step);

    if (step)
        process_used(step, event)->seen_in_scan = tracker.scans;
}

/* A record that another CPU is still writing hides all those behind it. */
void tracker_settle(const struct step *step)
{
    uint64_t queued = step->shared->queued_bytes;

    for (int tries = 0; tries < SETTLE_TRIES && step->drained_bytes < queued; tries++) {
        usleep(SETTLE_PAUSE_US);
        tracker_drain();
    }
}

void tracker_collect(void)
{
    struct error error;

    tracker_drain();
    tracker.scans++;
    int scanned = !tracker.programs
                      ? 0
                      : layer_visit_records(tracker.programs->links.scan_tasks,
                                            sizeof(struct usage_event), on_scanned_task, &error);
    /* A layer may be unable to read its maps until it has had the events that go with them. */
    for (const struct step *step = steps_first(); step; step = step->next)
        if (step->tracked && step->ending)
            tracker_settle(step);
    layers_collect();
    tracker_drain();

    for (struct step *step = steps_first(); step; step = step->next) {
        if (!step->tracked)
            continue;
        if (step->ending)
            tracker_settle(step);
        if (scanned < 0)
            step_blind_spot(step, "Running processes were not measured: %s.", error.text);
        else
            processes_end_unseen(step, tracker.scans);
        processes_take_spill(step);
    }
    retire_processes();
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

struct process *tracker_add_task(struct step *step, int pidfd, struct error *error)
{
    struct member member = {
        .process = ++tracker.tasks_added << TASK_ID_SHIFT,
        .step = step->id,
        .foreign = true,
    };

    if (step->tracked &&
        bpf_map_update_elem(bpf_map__fd(tracker.programs->maps.members), &pidfd, &member, 0) < 0) {
        error_errno(error, "cannot follow a task");
        return NULL;
    }
    return process_create(step, member.process, pid_of(pidfd));
}

volatile struct step_slot *tracker_slot(uint32_t slot)
{
    return &tracker.slots[slot];
}

volatile struct holdings *tracker_user_share(uint32_t place)
{
    return &tracker.users[place];
}

static int watch_variables(struct error *error)
{
    for (uint32_t i = 0; i < RANK_VARIABLES; i++) {
        struct variable_name name = {0};

        snprintf(name.text, sizeof name.text, "%s", rank_variable_names[i]);
        if (bpf_map_update_elem(bpf_map__fd(tracker.programs->maps.watched_names), &name, &i, 0))
            return error_errno(error, "cannot watch %s", name.text);
    }
    return 0;
}

static int load_programs(struct error *error)
{
    struct stat namespace;

    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return error_errno(error, "cannot read /proc/self/ns/pid");
    tracker.programs = LOADER_OPEN(tracker.context->loader, process, error);
    if (!tracker.programs)
        return -1;
    tracker.programs->rodata->pid_namespace = namespace.st_ino;
    if (loader_load(tracker.context->loader, tracker.programs->skeleton, error) < 0)
        return -1;
    if (watch_variables(error) < 0)
        return -1;
    if (process_bpf__attach(tracker.programs) < 0)
        return error_errno(error, "cannot attach the BPF programs");
    return 0;
}

static void *map_array(const struct bpf_map *array, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(array), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static int map_shared_memory(struct error *error)
{
    int ring_fd = bpf_map__fd(tracker.programs->maps.events);

    tracker.slots = map_array(tracker.programs->maps.steps, SLOTS_BYTES);
    tracker.users = map_array(tracker.programs->maps.users, USERS_BYTES);
    if (!tracker.slots || !tracker.users)
        return error_errno(error, "cannot map the table of steps");
    tracker.ring = ring_buffer__new(ring_fd, handle_event, NULL, NULL);
    if (!tracker.ring)
        return error_errno(error, "cannot map the ring of events");
    tracker.ring_ready = allocated(
        event_new(tracker.context->loop, ring_fd, EV_READ | EV_PERSIST, on_ring_ready, NULL));
    event_add(tracker.ring_ready, NULL);
    return 0;
}

void tracker_init(const struct layer_context *context)
{
    tracker.context = context;
}

static void *load_in_background(void *unused)
{
    loading.failed = load_programs(&loading.error) < 0;
    return unused;
}

void tracker_begin_loading(void)
{
    if (tracker.ring)
        return;
    loading.failed = loader_prepare(tracker.context->loader, &loading.error) < 0;
    if (loading.failed)
        return;
    loading.has_thread = pthread_create(&loading.thread, NULL, load_in_background, NULL) == 0;
    if (!loading.has_thread)
        load_in_background(NULL);
}

void tracker_unload(void)
{
    if (tracker.ring_ready)
        event_free(tracker.ring_ready);
    ring_buffer__free(tracker.ring);
    if (tracker.slots)
        munmap(tracker.slots, SLOTS_BYTES);
    if (tracker.users)
        munmap(tracker.users, USERS_BYTES);
    process_bpf__destroy(tracker.programs);
    tracker = (__typeof__(tracker)){.context = tracker.context};
}

int tracker_finish_loading(struct error *error)
{
    if (tracker.ring)
        return 0;
    if (loading.has_thread)
        pthread_join(loading.thread, NULL);
    loading.has_thread = false;
    if (!loading.failed && map_shared_memory(&loading.error) == 0)
        return 0;
    *error = loading.error;
    tracker_unload();
    return -1;
}
