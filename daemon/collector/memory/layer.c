/* Peak memory, its series, and kills for lack of it. It comes with the time and node layers. */
#include "daemon/collector/layer.h"

#include <math.h>
#include <unistd.h>

#include "daemon/collector/budget/call_cost.h"
#include "daemon/collector/budget/cpu_costs.h"
#include "daemon/collector/memory/gauges.h"
#include "daemon/collector/part.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "memory.skel.h"

/* The kernel counts pages in batches, so that a process this small may seem to have none. */
enum {
    UNCOUNTED_BYTES = 1 << 20
};

struct memory_layer {
    struct collector *collector;
    struct gauge_table table;
    struct kernel_files files;
    struct event *timer; /* NULL while no step has the layer, and the programs are detached */
    int64_t next_reading_us;
    int64_t hook_entry_ns;
    struct cpu_costs costs;
};

struct step_gauges {
    struct step_memory *counts;      /* shared with the BPF programs */
    struct cgroup_gauge *step, *job; /* NULL without a cgroup */
    int64_t peak, unplotted_peak;    /* in pages */
    int64_t plotted_until_us;
    int64_t cost_before_ns;
};

static struct step_gauges *gauges_of(const struct step *step)
{
    return LAYER_STATE(step, LAYER_MEMORY);
}

static void prepare(void *self, const struct config *config)
{
    struct memory_layer *memory = self;

    (void)config;
    memory->hook_entry_ns = hook_entry_cost_ns();
}

static int64_t cost_on_cpu_ns(const void *self, int cpu)
{
    const struct memory_layer *memory = self;
    const struct memory_cpu *meter = &memory->table.bpf->bss->memory_cpus[cpu];

    return (int64_t)meter->runs * memory->hook_entry_ns + (int64_t)meter->work_ns;
}

static int load(void *self, struct collector *collector, struct error *error)
{
    struct memory_layer *memory = self;
    struct memory_bpf *bpf = memory->table.bpf = LOADER_OPEN(collector->loader, memory, error);

    if (!bpf)
        return -1;
    memory->collector = collector;
    memory->files.root = "";
    bpf->rodata->memory_layer_bit = LAYER_MEMORY;
    bpf->rodata->kernel_charges_huge_pages =
        strstr(kernel_read(&memory->files, "/proc/mounts"), "memory_hugetlb_accounting") != NULL;
    loader_make_optional(collector->loader, bpf->progs.memory_unmap);
    return loader_load(collector->loader, bpf->skeleton, error);
}

static void unload(void *self)
{
    struct memory_layer *memory = self;

    memory_bpf__destroy(memory->table.bpf);
    kernel_files_free(&memory->files);
}

static void take_peaks(void *self, struct step *step)
{
    struct memory_layer *memory = self;
    struct step_gauges *gauges = gauges_of(step);
    int64_t pages =
        value_max(__atomic_exchange_n(&gauges->counts->recent_peak, 0, __ATOMIC_RELAXED),
                  gauges->counts->held);

    if (gauges->step)
        pages = gauge_take_peak(&memory->table, gauges->step, &memory->files, pages);
    if (gauges->job)
        gauge_take_peak(&memory->table, gauges->job, &memory->files, 0);
    gauges->peak = value_max(gauges->peak, pages);
    gauges->unplotted_peak = value_max(gauges->unplotted_peak, pages);
}

/* Extends the series with the peak since the last call, not the current value. Samples of memory
 * that rises and falls could otherwise look like a trend. */
static void plot(struct memory_layer *memory, struct step *step, int64_t now_us)
{
    struct step_gauges *gauges = gauges_of(step);
    int64_t from_us = value_max(gauges->plotted_until_us, step->start_us);

    take_peaks(memory, step);
    if (now_us <= from_us)
        return;

    int64_t pages = gauges->unplotted_peak;
    int64_t byte_s = (int64_t)((__int128)pages * getpagesize() * (now_us - from_us) / US_PER_S);

    series_spread(profile_job_series(step->profile, MEMORY_METRIC), from_us, now_us, byte_s);
    series_spread(profile_node_series(step->profile, step->request.node, MEMORY_METRIC), from_us,
                  now_us, byte_s);
    gauges->plotted_until_us = now_us;
    gauges->unplotted_peak = 0;
}

static void read_again_in(struct memory_layer *memory, time_t seconds)
{
    memory->next_reading_us = clock_wall_us() + seconds * US_PER_S;
    event_add(memory->timer, &(struct timeval){.tv_sec = seconds});
}

/* A young step's series needs a reading each second. A trend is judged over the whole run, so
 * readings can grow apart as the node's youngest step ages, until the intervals alone give them. */
static void on_timer(evutil_socket_t fd, short what, void *self)
{
    struct memory_layer *memory = self;
    int64_t now_us = clock_wall_us(), age_us = INT64_MAX;

    (void)fd, (void)what;
    STEPS_FOR_EACH (step, memory->collector, LAYER_MEMORY) {
        plot(memory, step, now_us);
        age_us = value_min(age_us, or_zero(now_us - step->start_us));
    }

    double gap_s = (double)age_us / US_PER_S / memory->collector->config->sampling.full_rate_s;
    read_again_in(memory, (time_t)fmin(fmax(gap_s, 1), INT32_MAX));
}

static int start(struct memory_layer *memory, struct error *error)
{
    if (memory_bpf__attach(memory->table.bpf) < 0) {
        error_errno(error, "cannot attach the BPF programs");
        memory_bpf__detach(memory->table.bpf);
        return -1;
    }
    memory->timer = allocated(evtimer_new(memory->collector->loop, on_timer, memory));
    read_again_in(memory, 1);
    return 0;
}

static void stop(struct memory_layer *memory)
{
    event_free(memory->timer);
    memory->timer = NULL;
    memory_bpf__detach(memory->table.bpf);
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct memory_layer *memory = self;

    if (!memory->timer && start(memory, error) < 0)
        return -1;
    if (memory->next_reading_us - clock_wall_us() > US_PER_S)
        read_again_in(memory, 1);

    struct step_gauges *gauges = LAYER_STATE(step, LAYER_MEMORY) = xcalloc(1, sizeof *gauges);
    gauges->counts = &memory->table.bpf->bss->step_memories[step->slot];
    *gauges->counts = (struct step_memory){0};
    gauges->cost_before_ns = cpu_costs_read(&memory->costs, cost_on_cpu_ns, memory);
    return 0;
}

static void task_begin(void *self, struct step *step, struct process *process)
{
    struct memory_layer *memory = self;
    struct step_gauges *gauges = gauges_of(step);
    struct memory_cgroup of_step, of_job;

    if (gauges->step ||
        !memory_cgroups_find(&memory->files, (pid_t)process->pid, &of_step, &of_job))
        return;
    gauges->step = gauge_open(&memory->table, &memory->files, &of_step);
    if (gauges->step)
        gauges->job = gauge_open(&memory->table, &memory->files, &of_job);
}

static void step_end(void *self, struct step *step)
{
    struct memory_layer *memory = self;

    gauge_close(&memory->table, gauges_of(step)->step);
    gauge_close(&memory->table, gauges_of(step)->job);
    free(gauges_of(step));
    if (!step_next_with(step->collector->steps, LAYER_MEMORY))
        stop(memory);
}

static void tick(void *self, struct step *step)
{
    struct memory_layer *memory = self;
    struct step_gauges *gauges = gauges_of(step);

    plot(memory, step, step->tick_us);
    if (gauges->step)
        gauge_check(gauges->step, &memory->files);
    if (gauges->job)
        gauge_check(gauges->job, &memory->files);
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    struct memory_layer *memory = self;
    struct node_row *node = profile_nodes(part, &(struct node_row){.node = step->request.node});
    struct step_resources *resources = &node->stats.step;
    const struct step_gauges *gauges = gauges_of(step);
    const struct cgroup_gauge *job = gauges->job;
    int64_t page_bytes = getpagesize();

    (void)kind;
    part_add_overhead(
        part, step,
        (double)(cpu_costs_read(&memory->costs, cost_on_cpu_ns, memory) - gauges->cost_before_ns));
    resources->oom_kills = (int64_t)gauges->counts->oom_kills;
    if (resources->oom_kills)
        resources->oom_allocated_bytes = gauges->counts->allocated_by_killed * page_bytes;
    resources->peak_memory_bytes =
        value_max(gauges->peak * page_bytes,
                  value_min(or_zero(node->counters.usage.max_rss_bytes), UNCOUNTED_BYTES));
    if (!job)
        return;
    resources->job_peak_memory_bytes =
        value_max(job->peak * page_bytes, resources->peak_memory_bytes);
    resources->page_cache_bytes = gauges->step->counts->cache_added * page_bytes;
    resources->kernel_cache_bytes = value_max(job->peak_slab, gauges->step->peak_slab) * page_bytes;
    resources->huge_page_bytes = job->counts->peak_huge * page_bytes;
}

const struct layer_ops memory_layer = {
    .size = sizeof(struct memory_layer),
    .when_off = "Memory was not followed",
    .loads_in_parallel = true,
    .needs_members = true,
    .prepare = prepare,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .task_end = take_peaks, /* while the cgroup can still be read */
    .step_end = step_end,
    .tick = tick,
    .fill = fill,
};
