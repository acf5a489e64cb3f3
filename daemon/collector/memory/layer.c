/* Peak memory, its series, and kills for lack of it. It comes with the time and node layers. */
#include "daemon/collector/layer.h"

#include <bpf/btf.h>
#include <unistd.h>

#include "daemon/collector/memory/gauges.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "memory.skel.h"

/* The kernel counts pages in batches, so that a process this small may seem to have none. */
enum {
    UNCOUNTED_BYTES = 1 << 20
};

struct step_gauges {
    struct cgroup_gauge *step, *job; /* NULL without a cgroup */
    int64_t plotted_until_us;
};

static const struct layer_context *context;
static struct memory_bpf *bpf;
static struct error load_error;
static struct kernel_files files = {.root = ""};
static struct step_gauges step_gauges[STEP_SLOTS];
static size_t steps;
static struct event *each_second;

static void unload(void)
{
    memory_bpf__destroy(bpf);
    bpf = NULL;
    kernel_files_free(&files);
}

static int load_programs(struct error *error)
{
    bpf = LOADER_OPEN(context->loader, memory, error);
    if (!bpf)
        return -1;
    bpf->rodata->memory_layer_bit = LAYER_MEMORY;
    bpf->rodata->kernel_charges_huge_pages =
        strstr(kernel_read(&files, "/proc/mounts"), "memory_hugetlb_accounting") != NULL;
    bpf_program__set_autoload(bpf->progs.memory_unmap,
                              kernel_type_id(BTF_KIND_TYPEDEF, "btf_trace_ma_write") != 0);
    return loader_load(context->loader, bpf->skeleton, error);
}

/* No user asks for this layer by name, so step_begin reports a failure in words of its own. */
static int load(const struct layer_context *given, struct error *error)
{
    (void)error;
    context = given;
    if (load_programs(&load_error) < 0)
        unload();
    return 0;
}

static struct peaks *peaks_of(const struct step *step)
{
    struct cgroup_gauge *gauge = step_gauges[step->slot].step;

    return gauge ? &gauge->counts->peaks : &bpf->bss->step_memories[step->slot].peaks;
}

/* Plots the most that was held since the last time, so that memory which rises and falls between
 * two samples cannot pass for a trend. */
static void plot(struct step *step, int64_t now_us)
{
    struct step_gauges *gauges = &step_gauges[step->slot];
    int64_t from_us = value_max(gauges->plotted_until_us, step->start_us);

    if (now_us <= from_us)
        return;
    if (gauges->step)
        gauge_read(gauges->step, &files);
    else
        peaks_raise(peaks_of(step), bpf->bss->step_memories[step->slot].held);

    int64_t pages = __atomic_exchange_n(&peaks_of(step)->recent, 0, __ATOMIC_RELAXED);
    int64_t byte_s = (int64_t)((__int128)pages * getpagesize() * (now_us - from_us) / US_PER_S);

    series_spread(profile_job_series(step->profile, MEMORY_METRIC), from_us, now_us, byte_s);
    series_spread(profile_node_series(step->profile, step->request.node, MEMORY_METRIC), from_us,
                  now_us, byte_s);
    gauges->plotted_until_us = now_us;
}

static void on_second(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    for (struct step *step = steps_first(); step; step = step->next)
        if (step->layers & LAYER_MEMORY && !step->ending)
            plot(step, clock_wall_us());
}

static int start(struct error *error)
{
    if (memory_bpf__attach(bpf) < 0) {
        error_errno(error, "cannot attach the BPF programs");
        memory_bpf__detach(bpf);
        return -1;
    }
    each_second = allocated(event_new(context->loop, -1, EV_PERSIST, on_second, NULL));
    event_add(each_second, &(struct timeval){.tv_sec = 1});
    return 0;
}

static int step_begin(struct step *step, struct error *error)
{
    if (!bpf || (!steps && start(error) < 0)) {
        step_blind_spot(step, "Memory was not followed: %s.", bpf ? error->text : load_error.text);
        return -1;
    }
    steps++;
    step_gauges[step->slot] = (struct step_gauges){0};
    bpf->bss->step_memories[step->slot] = (struct step_memory){0};
    return 0;
}

static void task_begin(struct step *step, struct process *process)
{
    struct step_gauges *gauges = &step_gauges[step->slot];
    struct memory_cgroup of_step, of_job;

    if (gauges->step || !memory_cgroups_find(&files, (pid_t)process->pid, &of_step, &of_job))
        return;
    gauges->step = gauge_open(bpf, &files, &of_step);
    if (gauges->step)
        gauges->job = gauge_open(bpf, &files, &of_job);
}

static void step_end(struct step *step)
{
    gauge_close(bpf, step_gauges[step->slot].step);
    gauge_close(bpf, step_gauges[step->slot].job);
    if (--steps)
        return;
    event_free(each_second);
    memory_bpf__detach(bpf);
}

static void tick(struct step *step)
{
    struct step_gauges *gauges = &step_gauges[step->slot];

    plot(step, step->tick_us);
    if (gauges->step)
        gauge_check(gauges->step, &files);
    if (gauges->job) {
        gauge_read(gauges->job, &files);
        gauge_check(gauges->job, &files);
    }
}

static void fill(struct step *step, struct profile *part, enum part_kind kind)
{
    struct node_row *node = profile_nodes(part, &(struct node_row){.node = step->request.node});
    struct step_resources *resources = &node->stats.step;
    const struct cgroup_gauge *job = step_gauges[step->slot].job;
    const struct step_memory *seen = &bpf->bss->step_memories[step->slot];
    int64_t page_bytes = getpagesize();

    (void)kind;
    resources->oom_kills = (int64_t)seen->oom_kills;
    if (seen->oom_kills)
        resources->oom_allocated_bytes = seen->allocated_by_killed * page_bytes;
    resources->peak_memory_bytes =
        value_max(peaks_of(step)->overall * page_bytes,
                  value_min(or_zero(node->counters.usage.max_rss_bytes), UNCOUNTED_BYTES));
    if (!job)
        return;
    resources->job_peak_memory_bytes =
        value_max(job->counts->peaks.overall * page_bytes, resources->peak_memory_bytes);
    resources->page_cache_bytes = step_gauges[step->slot].step->counts->cache_added * page_bytes;
    resources->huge_page_bytes = job->counts->peak_huge * page_bytes;
}

const struct collector_layer memory_layer = {
    .layers = LAYER_MEMORY,
    .loads_in_parallel = true,
    .needs_members = true,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .step_end = step_end,
    .tick = tick,
    .fill = fill,
};
