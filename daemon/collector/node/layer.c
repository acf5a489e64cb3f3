/* The node layer: reads /proc, /sys and the step's cgroup at each interval. */
#include "daemon/collector/layer.h"

#include "daemon/collector/node/node_meter.h"
#include "lib/util/clock.h"

/* How much of a process's resident memory may well be its program and libraries. */
enum {
    LIBRARY_BYTES = 16 << 20
};

static struct node_meter *meter_of(const struct step *step)
{
    return LAYER_STATE(step, LAYER_NODE);
}

static int load(void *self, struct collector *collector, struct error *error)
{
    const char *root = collector->config->sampling.root;

    (void)self;
    if (!kernel_has(&(struct kernel_files){.root = root}, "/proc", "stat"))
        return error_errno(error, "%s/proc/stat", root);
    return 0;
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    const char *root = step->collector->config->sampling.root;

    (void)self, (void)error;
    LAYER_STATE(step, LAYER_NODE) = node_meter_create(root, step->host_pid, clock_monotonic_us());
    return 0;
}

static void task_begin(void *self, struct step *step, struct process *process)
{
    struct node_meter *meter = meter_of(step);

    (void)self;
    step_cgroup_find(&meter->cgroup, &meter->files, (pid_t)process->pid);
}

/* Slurm may remove the cgroup before the next tick. */
static void task_end(void *self, struct step *step)
{
    struct node_meter *meter = meter_of(step);

    (void)self;
    cgroup_usage_read(&meter->cgroup, &meter->files, &meter->stats.step);
}

static void tick(void *self, struct step *step)
{
    (void)self;
    node_meter_read(meter_of(step), clock_monotonic_us());
}

/* The cgroup is read only at each tick, which can miss a brief peak, and an out-of-memory kill at
 * the very end. The memory layer sees both. Without it, leave out a peak that one process alone
 * clearly exceeded, and a final count of no kills. */
static void withhold_doubtful(struct node_row *node, enum part_kind kind)
{
    struct step_resources *step = &node->stats.step;

    if (node->counters.usage.max_rss_bytes > step->peak_memory_bytes / 4 * 5 + LIBRARY_BYTES)
        step->peak_memory_bytes = NONE;
    if (kind == PART_FINAL && step->oom_kills == 0)
        step->oom_kills = NONE;
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    const char *node = step->request.node;

    (void)self;
    node_meter_fill(meter_of(step), node, part);
    if (!(step->layers & LAYER_MEMORY))
        withhold_doubtful(profile_nodes(part, &(struct node_row){.node = node}), kind);
}

static void step_end(void *self, struct step *step)
{
    (void)self;
    node_meter_destroy(meter_of(step));
}

const struct layer_ops node_layer = {
    .load = load,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .task_end = task_end,
    .step_end = step_end,
    .tick = tick,
    .fill = fill,
};
