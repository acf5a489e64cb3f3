#include "daemon/collector/time/sample_logs.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "daemon/collector/events.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "time.skel.h"

/* A period lasts for this many ticks. The half keeps the collector's own wake-up out of them. */
#define TICKS_PER_PERIOD 24.5
/* Steps of this size cover a range evenly, however few of them are taken. */
#define GOLDEN_RATIO 0.6180339887498949

struct sample_logs {
    struct collector *collector;
    struct time_bpf *bpf;
    const struct timers *timers;
    sample_visitor visit;
    struct event *period_over;
    struct sample_log *mapped;
    uint64_t *read_counts; /* of each log */
    struct cpu_sample *samples;
    int cpu_count, slowdown;
    uint64_t restarts, period_ns;
};

void sample_logs_prepare(struct time_bpf *bpf)
{
    bpf_map__set_max_entries(bpf->maps.sample_logs, MAX(libbpf_num_possible_cpus(), 1));
}

static int compare_ticks(const void *a, const void *b)
{
    const struct cpu_sample *first = a, *second = b;

    return (first->timer_tick > second->timer_tick) - (first->timer_tick < second->timer_tick);
}

/* If the collector was held up, the oldest samples are gone. Shares then rest on the others. */
static size_t take_samples(struct sample_logs *logs)
{
    size_t count = 0;

    for (int cpu = 0; cpu < logs->cpu_count; cpu++) {
        const struct sample_log *log = &logs->mapped[cpu];
        uint64_t logged = __atomic_load_n(&log->count, __ATOMIC_ACQUIRE);
        uint64_t unread = MIN(logged - logs->read_counts[cpu], LOGGED_SAMPLES - 1);

        for (uint64_t i = logged - unread; i < logged; i++)
            logs->samples[count++] = log->samples[i % LOGGED_SAMPLES];
        logs->read_counts[cpu] = logged;
    }
    return count;
}

void sample_logs_read(struct sample_logs *logs)
{
    size_t count = take_samples(logs);

    qsort(logs->samples, count, sizeof *logs->samples, compare_ticks);
    for (size_t i = 0; i < count; i++)
        logs->visit(logs->collector, &logs->samples[i]);
}

/* Each CPU counts its ticks from its own restart, so it does not matter how long it takes to
 * restart them all.
 */
static void describe_restart(int cpu, void *context)
{
    const struct sample_logs *logs = context;
    struct sample_log *log = &logs->mapped[cpu];

    log->started_ns = ktime_now_ns();
    log->period_ns = logs->period_ns;
    log->first_tick = logs->restarts << 32;
}

/* Periods range from half of the mean to one and a half times it. A loop whose own period is near
 * the mean is then met at every phase alike. */
static void restart(struct sample_logs *logs)
{
    double spread = 0.5 + fmod((double)++logs->restarts * GOLDEN_RATIO, 1);
    double period_ns = spread * (double)(logs->timers->period_ns * logs->slowdown);
    int64_t length_us = llround(TICKS_PER_PERIOD * period_ns / 1000);

    logs->period_ns = llround(period_ns);
    logs->bpf->bss->sample_weight = length_us / (int64_t)TICKS_PER_PERIOD;
    timers_restart(logs->timers, (int64_t)logs->period_ns, describe_restart, logs);
    event_add(logs->period_over, &(struct timeval){length_us / US_PER_S, length_us % US_PER_S});
}

static void on_period_over(evutil_socket_t fd, short what, void *context)
{
    struct sample_logs *logs = context;

    (void)fd, (void)what;
    restart(logs);
    events_drain(logs->collector); /* for the forks of the processes that were sampled */
    sample_logs_read(logs);
}

void sample_logs_slow_down(struct sample_logs *logs, int factor)
{
    if (factor == logs->slowdown)
        return;
    logs->slowdown = factor;
    restart(logs);
}

struct sample_logs *sample_logs_create(struct time_bpf *bpf, const struct timers *timers,
                                       struct collector *collector, sample_visitor visit,
                                       struct error *error)
{
    int cpu_count = (int)bpf_map__max_entries(bpf->maps.sample_logs);
    struct sample_log *mapped = mmap(NULL, cpu_count * sizeof *mapped, PROT_READ | PROT_WRITE,
                                     MAP_SHARED, bpf_map__fd(bpf->maps.sample_logs), 0);

    if (mapped == MAP_FAILED) {
        error_errno(error, "cannot map the logs of samples");
        return NULL;
    }

    struct sample_logs *logs = xcalloc(1, sizeof *logs);
    *logs = (struct sample_logs){
        .collector = collector,
        .bpf = bpf,
        .timers = timers,
        .visit = visit,
        .period_over = allocated(evtimer_new(collector->loop, on_period_over, logs)),
        .mapped = mapped,
        .read_counts = xcalloc(cpu_count, sizeof *logs->read_counts),
        .samples = xcalloc((size_t)cpu_count * LOGGED_SAMPLES, sizeof *logs->samples),
        .cpu_count = cpu_count,
    };
    memset(mapped, 0, cpu_count * sizeof *mapped);
    return logs;
}

void sample_logs_destroy(struct sample_logs *logs)
{
    if (!logs)
        return;
    event_free(logs->period_over);
    munmap(logs->mapped, logs->cpu_count * sizeof *logs->mapped);
    free(logs->read_counts);
    free(logs->samples);
    free(logs);
}
