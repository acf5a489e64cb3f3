#include "daemon/collector/time/sampler.h"

#include <bpf/bpf.h>
#include <math.h>
#include <unistd.h>

#include "daemon/collector/budget/call_cost.h"
#include "daemon/collector/budget/cpu_costs.h"
#include "daemon/collector/time/call_objects.h"
#include "daemon/collector/time/library_kinds.h"
#include "daemon/collector/time/scheduler_hooks.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "time.skel.h"

/* Room for the threads that off-CPU sampling follows. */
enum {
    SAMPLED_THREADS_BASE = 2048,
    SAMPLED_THREADS_PER_CPU = 32,
};

/* The statistical error of a share falls with the number of samples, so an older step can be
 * sampled less often without its shares becoming less accurate than they were at the end of the
 * first stage. `slowdown` multiplies the period. `length` is in units of `full_rate_s`, and 0 for
 * no end. */
static const struct stage {
    int slowdown, length;
} stages[] = {{1, 1}, {4, 3}, {8, 0}};

struct sampler {
    struct timers timers;
    uint64_t hook_entry_ns;
    struct scheduler_hooks hooks;
    struct collector *collector;
    struct time_bpf *bpf;
    sample_visitor visit_sample;
    struct sample_logs *logs;
    const struct stage *stage;
    struct event *stage_over;
    int64_t interrupt_ns;
    struct cpu_costs costs;
};

/* An entry takes some 130 bytes of the kernel's memory. */
static void size_off_cpu_maps(struct time_bpf *bpf, int cpu_count)
{
    __u32 threads = SAMPLED_THREADS_BASE + SAMPLED_THREADS_PER_CPU * cpu_count;

    bpf->rodata->off_cpu_quota = threads / 4;
    bpf_map__set_max_entries(bpf->maps.off_cpu_threads, threads);
    bpf_map__set_max_entries(bpf->maps.off_cpu_queue, 2 * threads);
}

struct sampler *sampler_create(const struct sampling_config *config, sample_visitor visit_sample)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);

    timers_open(&sampler->timers, config->rate_hz);
    sampler->hook_entry_ns = hook_entry_cost_ns();
    sampler->visit_sample = visit_sample;
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    timers_close(&sampler->timers);
    free(sampler);
}

int sampler_load(struct sampler *sampler, struct collector *collector, struct error *error)
{
    sampler->collector = collector;
    sampler->interrupt_ns = timers_measure_interrupt_ns(&sampler->timers);

    struct time_bpf *bpf = sampler->bpf = LOADER_OPEN(collector->loader, time, error);
    if (!bpf)
        return -1;
    bpf->rodata->time_layer_bit = LAYER_TIME;
    memcpy((void *)bpf->rodata->call_objects, call_objects, sizeof call_objects);
    size_off_cpu_maps(bpf, metered_cpu_count());
    scheduler_hooks_prepare(&sampler->hooks, collector, bpf, sampler->hook_entry_ns);
    sample_logs_prepare(bpf);
    if (loader_load(collector->loader, bpf->skeleton, error) < 0)
        return -1;
    return library_kinds_load(bpf_map__fd(bpf->maps.library_kinds), &collector->config->sampling,
                              error);
}

static void stop(struct sampler *sampler)
{
    timers_stop(&sampler->timers);
    sample_logs_destroy(sampler->logs);
    sampler->logs = NULL;
    if (sampler->stage_over)
        event_free(sampler->stage_over);
    sampler->stage_over = NULL;
    if (sampler->bpf)
        time_bpf__detach(sampler->bpf);
}

void sampler_unload(struct sampler *sampler)
{
    governor_destroy(sampler->hooks.governor);
    stop(sampler);
    time_bpf__destroy(sampler->bpf);
    sampler->bpf = NULL;
}

static void enter_stage(struct sampler *sampler, const struct stage *stage)
{
    double length_s = stage->length * sampler->collector->config->sampling.full_rate_s;
    int64_t length_us = llround(fmin(length_s, INT32_MAX) * US_PER_S);

    sample_logs_slow_down(sampler->logs, stage->slowdown);
    sampler->stage = stage;
    if (stage->length)
        event_add(sampler->stage_over,
                  &(struct timeval){length_us / US_PER_S, length_us % US_PER_S});
}

static void on_stage_over(evutil_socket_t fd, short what, void *context)
{
    struct sampler *sampler = context;

    (void)fd, (void)what;
    enter_stage(sampler, sampler->stage + 1);
}

void sampler_use_full_rate(struct sampler *sampler)
{
    enter_stage(sampler, stages);
}

static int64_t cost_on_cpu_ns(const void *self, int cpu)
{
    const struct sampler *sampler = self;
    const struct time_meter *meter = &sampler->bpf->bss->time_meters[cpu];

    return (int64_t)(meter->hooks.spent_ns + meter->samples_ns +
                     meter->ticks * sampler->interrupt_ns);
}

int64_t sampler_cost_ns(struct sampler *sampler)
{
    return cpu_costs_read(&sampler->costs, cost_on_cpu_ns, sampler);
}

static int start(struct sampler *sampler, struct error *error)
{
    sampler->stage_over = allocated(evtimer_new(sampler->collector->loop, on_stage_over, sampler));
    sampler->logs = sample_logs_create(sampler->bpf, &sampler->timers, sampler->collector,
                                       sampler->visit_sample, error);
    sampler->bpf->bss->suspension_polled_ns = ktime_now_ns();
    if (!sampler->logs || scheduler_hooks_start(&sampler->hooks, error) < 0)
        return -1;
    if (time_bpf__attach(sampler->bpf) < 0)
        return error_errno(error, "cannot attach to the scheduler");
    return timers_start(&sampler->timers, sampler->bpf->progs.time_sample, error);
}

int sampler_step_begin(struct sampler *sampler, const struct step *step, struct error *error)
{
    struct time_bpf__bss *shared = sampler->bpf->bss;
    __u32 slot = step->slot;

    if (bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.time_steps), &slot,
                            &(struct time_step){0}, BPF_ANY) < 0)
        return error_errno(error, "cannot clear the step's counters");
    if (!shared->timed_step_count && start(sampler, error) < 0) {
        stop(sampler);
        return -1;
    }
    shared->timed_steps[shared->timed_step_count] = step->id;
    shared->timed_step_count++;
    sampler_use_full_rate(sampler);
    /* Without the hooks, off-CPU sampling does their work. */
    governor_add_step(sampler->hooks.governor, step, &(struct error){0});
    return 0;
}

/* Puts the keys of a step's libraries into `keys`, an array. Returns how many. */
static size_t list_libraries(const struct sampler *sampler, uint32_t step, struct buffer *keys)
{
    int map = bpf_map__fd(sampler->bpf->maps.libraries);
    struct library_key key;

    for (int status = bpf_map_get_next_key(map, NULL, &key); status == 0;
         status = bpf_map_get_next_key(map, &key, &key))
        if (key.step == step)
            buffer_append(keys, &key, sizeof key);
    return keys->length / sizeof key;
}

void sampler_step_end(struct sampler *sampler, uint32_t step)
{
    struct time_bpf__bss *shared = sampler->bpf->bss;
    struct buffer keys = {0};
    size_t count = list_libraries(sampler, step, &keys);

    for (size_t i = 0; i < count; i++)
        bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.libraries),
                            (struct library_key *)keys.data + i);
    buffer_free(&keys);
    for (__u32 i = 0; i < shared->timed_step_count; i++)
        if (shared->timed_steps[i] == step)
            shared->timed_steps[i] = shared->timed_steps[--shared->timed_step_count];
    governor_remove_step(sampler->hooks.governor);
    if (!shared->timed_step_count)
        stop(sampler);
}

void sampler_read_samples(struct sampler *sampler)
{
    if (sampler->logs)
        sample_logs_read(sampler->logs);
}

int sampler_scan(struct sampler *sampler, record_visitor visit, struct error *error)
{
    governor_update(sampler->hooks.governor);
    return iterator_visit(sampler->collector, sampler->bpf->links.time_scan,
                          sizeof(struct thread_report), visit, error);
}

static bool read_step(const struct sampler *sampler, uint32_t step, struct time_step *counters)
{
    __u32 slot = step % STEP_SLOTS;

    return bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.time_steps), &slot, counters) == 0;
}

struct suspension_reading sampler_suspension(const struct sampler *sampler, uint32_t step)
{
    struct time_step seen;

    if (!read_step(sampler, step, &seen) || !seen.suspended_ns)
        return (struct suspension_reading){0};
    return (struct suspension_reading){(int64_t)seen.suspended_ns / 1000,
                                       wall_us_of_ktime(seen.last_suspended_ns)};
}

/* `cpu_us` holds the count of samples until sampler_fill_libraries scales it. */
static int64_t add_samples(struct profile *part, const struct library_row *key, __u64 samples,
                           const char *kind)
{
    struct library_row *row = profile_libraries(part, key);

    text_set(&row->kind, kind);
    value_add(&row->cpu_us, (int64_t)samples);
    return (int64_t)samples;
}

void sampler_fill_libraries(const struct sampler *sampler, uint32_t step, int64_t cpu_us,
                            struct profile *part)
{
    struct buffer keys = {0};
    size_t count = list_libraries(sampler, step, &keys);
    struct time_step counters;
    int64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        const struct library_key *key = (struct library_key *)keys.data + i;
        struct library_samples seen;

        if (bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.libraries), key, &seen) == 0)
            total += add_samples(part, &(struct library_row){.name = key->name}, seen.samples,
                                 library_kind_name(seen.kind));
    }
    buffer_free(&keys);
    if (read_step(sampler, step, &counters) && counters.unnamed_samples)
        total += add_samples(part, &(struct library_row){.row.other = true},
                             counters.unnamed_samples, NULL);

    TABLE_FOR_EACH (struct library_row, row, &part->libraries)
        row->cpu_us = total ? (int64_t)((__int128)cpu_us * row->cpu_us / total) : 0;
}
