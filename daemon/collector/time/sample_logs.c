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

struct instants {
    struct collector *collector;
    struct time_bpf *bpf;
    const struct timers *timers;
    sample_visitor visit;
    struct event *period_over;
    struct sample_log *logs;
    uint64_t *read_counts; /* of each log */
    struct cpu_sample *samples;
    int cpu_count, slowdown;
    uint64_t restarts, period_ns;
};

void instants_prepare(struct time_bpf *bpf)
{
    bpf_map__set_max_entries(bpf->maps.sample_logs, MAX(libbpf_num_possible_cpus(), 1));
}

static int compare_instants(const void *a, const void *b)
{
    const struct cpu_sample *first = a, *second = b;

    return (first->instant > second->instant) - (first->instant < second->instant);
}

/* If the collector was held up, the oldest samples are gone. Shares then rest on the others. */
static size_t take_samples(struct instants *instants)
{
    size_t count = 0;

    for (int cpu = 0; cpu < instants->cpu_count; cpu++) {
        const struct sample_log *log = &instants->logs[cpu];
        uint64_t logged = __atomic_load_n(&log->count, __ATOMIC_ACQUIRE);
        uint64_t unread = MIN(logged - instants->read_counts[cpu], LOGGED_SAMPLES - 1);

        for (uint64_t i = logged - unread; i < logged; i++)
            instants->samples[count++] = log->samples[i % LOGGED_SAMPLES];
        instants->read_counts[cpu] = logged;
    }
    return count;
}

void instants_read(struct instants *instants)
{
    size_t count = take_samples(instants);

    qsort(instants->samples, count, sizeof *instants->samples, compare_instants);
    for (size_t i = 0; i < count; i++)
        instants->visit(instants->collector, &instants->samples[i]);
}

/* Each CPU counts its ticks from its own restart, so it does not matter how long the round takes.
 */
static void describe_restart(int cpu, void *context)
{
    const struct instants *instants = context;
    struct sample_log *log = &instants->logs[cpu];

    log->started_ns = ktime_now_ns();
    log->period_ns = instants->period_ns;
    log->first_instant = instants->restarts << 32;
}

/* Periods range from half of the mean to one and a half times it. A loop whose own period is near
 * the mean is then met at every phase alike. */
static void restart(struct instants *instants)
{
    double spread = 0.5 + fmod((double)++instants->restarts * GOLDEN_RATIO, 1);
    double period_ns = spread * (double)(instants->timers->period_ns * instants->slowdown);
    int64_t length_us = llround(TICKS_PER_PERIOD * period_ns / 1000);

    instants->period_ns = llround(period_ns);
    instants->bpf->bss->sample_weight = length_us / (int64_t)TICKS_PER_PERIOD;
    timers_restart(instants->timers, (int64_t)instants->period_ns, describe_restart, instants);
    event_add(instants->period_over, &(struct timeval){length_us / US_PER_S, length_us % US_PER_S});
}

static void on_period_over(evutil_socket_t fd, short what, void *context)
{
    struct instants *instants = context;

    (void)fd, (void)what;
    restart(instants);
    events_drain(instants->collector); /* for the forks of the processes that were sampled */
    instants_read(instants);
}

void instants_slow_down(struct instants *instants, int factor)
{
    if (factor == instants->slowdown)
        return;
    instants->slowdown = factor;
    restart(instants);
}

struct instants *instants_create(struct time_bpf *bpf, const struct timers *timers,
                                 struct collector *collector, sample_visitor visit,
                                 struct error *error)
{
    int cpu_count = (int)bpf_map__max_entries(bpf->maps.sample_logs);
    struct sample_log *logs = mmap(NULL, cpu_count * sizeof *logs, PROT_READ | PROT_WRITE,
                                   MAP_SHARED, bpf_map__fd(bpf->maps.sample_logs), 0);

    if (logs == MAP_FAILED) {
        error_errno(error, "cannot map the logs of samples");
        return NULL;
    }

    struct instants *instants = xcalloc(1, sizeof *instants);
    *instants = (struct instants){
        .collector = collector,
        .bpf = bpf,
        .timers = timers,
        .visit = visit,
        .period_over = allocated(evtimer_new(collector->loop, on_period_over, instants)),
        .logs = logs,
        .read_counts = xcalloc(cpu_count, sizeof *instants->read_counts),
        .samples = xcalloc((size_t)cpu_count * LOGGED_SAMPLES, sizeof *instants->samples),
        .cpu_count = cpu_count,
    };
    memset(logs, 0, cpu_count * sizeof *logs);
    return instants;
}

void instants_destroy(struct instants *instants)
{
    if (!instants)
        return;
    event_free(instants->period_over);
    munmap(instants->logs, instants->cpu_count * sizeof *instants->logs);
    free(instants->read_counts);
    free(instants->samples);
    free(instants);
}
