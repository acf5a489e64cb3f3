#include "daemon/collector/syscall_hooks/policy.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

#define MS INT64_C(1000000)

/* File I/O counts from this many bytes, which fade by half in HALF_LIFE_NS. */
#define IO_BYTES (48 * 1024)
#define HALF_LIFE_NS (30 * MS)
/* A window outlasts the I/O by this much, to bridge the pauses within a checkpoint. */
#define LINGER_NS (150 * MS)
#define TRIAL_NS NS_PER_S
#define FIRST_BACKOFF_NS (500 * MS)
#define LAST_BACKOFF_NS (8 * NS_PER_S)
/* Below this reserve, no window opens. */
#define OVERDRAFT_RESERVE (-0.75)
/* Waking the collector costs a few percent of this. */
#define LEAST_SPENDING_NS MS

struct governor *governor_create(int cpu_count, double budget, int64_t capacity_ns, int64_t now_ns)
{
    struct governor *governor = xcalloc(1, sizeof *governor);

    *governor = (struct governor){
        .attached = true,
        .budget = budget,
        .capacity_ns = capacity_ns,
        .cpu_count = cpu_count,
        .buckets = xcalloc(cpu_count, sizeof *governor->buckets),
        .now_ns = now_ns,
        .last_io_ns = now_ns - LINGER_NS,
    };
    for (int cpu = 0; cpu < cpu_count; cpu++)
        governor->buckets[cpu].level_ns = capacity_ns;
    return governor;
}

void governor_destroy(struct governor *governor)
{
    if (governor)
        free(governor->buckets);
    free(governor);
}

void governor_spend(struct governor *governor, int cpu, int64_t cost_ns)
{
    governor->buckets[cpu].level_ns -= cost_ns;
}

static int lowest_cpu(const struct governor *governor)
{
    int lowest = 0;

    for (int cpu = 1; cpu < governor->cpu_count; cpu++) {
        if (governor->buckets[cpu].level_ns < governor->buckets[lowest].level_ns)
            lowest = cpu;
    }
    return lowest;
}

/* The lowest bucket's level: 1 is full, and -1 the deepest debt. */
static double reserve(const struct governor *governor)
{
    return (double)governor->buckets[lowest_cpu(governor)].level_ns / (double)governor->capacity_ns;
}

/* What an exact step spends is not held against those that come after it. */
static void pass_time(struct governor *governor, int64_t now_ns, const struct governor_news *news)
{
    double elapsed_ns = (double)(now_ns - governor->now_ns);
    double fading = exp2(-elapsed_ns / HALF_LIFE_NS);
    /* What the hooks saw is spread over the time since the last decision; hints are fresh. */
    double recent = governor->attached ? HALF_LIFE_NS / fmax(elapsed_ns, HALF_LIFE_NS) : 1;

    for (int cpu = 0; cpu < governor->cpu_count; cpu++) {
        struct bucket *bucket = &governor->buckets[cpu];

        bucket->level_ns += llround(elapsed_ns * governor->budget);
        if (bucket->level_ns > governor->capacity_ns || news->exact)
            bucket->level_ns = governor->capacity_ns;
    }
    governor->traced_bytes = governor->traced_bytes * fading + recent * (double)news->traced_bytes;
    governor->suspected_bytes = governor->suspected_bytes * fading + (double)news->suspected_bytes;
    governor->now_ns = now_ns;
}

/* A trial may spend little, unless the refill would otherwise run over. */
static void begin_trial(struct governor *governor)
{
    for (int cpu = 0; cpu < governor->cpu_count; cpu++)
        governor->buckets[cpu].peak_ns = governor->buckets[cpu].level_ns;
    governor->allowance_ns = governor->capacity_ns / (reserve(governor) > 0.9 ? 8 : 50);
    governor->attached = governor->on_trial = true;
    governor->changed_ns = governor->now_ns;
}

static void trust(struct governor *governor)
{
    governor->attached = true;
    governor->on_trial = false;
    governor->backoff_ns = 0;
}

static void detach(struct governor *governor, int cpu)
{
    int64_t doubled_ns = governor->backoff_ns ? 2 * governor->backoff_ns : FIRST_BACKOFF_NS;

    governor->attached = false;
    governor->drained_cpu = cpu;
    governor->changed_ns = governor->now_ns;
    governor->backoff_ns = doubled_ns < LAST_BACKOFF_NS ? doubled_ns : LAST_BACKOFF_NS;
    governor->suspected_bytes = 0;
}

/* A transfer is counted when it returns, so a long one keeps the window open. */
static void leave(struct governor *governor, int cpu, const struct governor_news *news)
{
    if (news->bytes_under_way && news->bytes_under_way() >= IO_BYTES) {
        governor->last_io_ns = governor->now_ns;
        begin_trial(governor);
    } else {
        detach(governor, cpu);
    }
}

static void judge_trial(struct governor *governor, const struct governor_news *news)
{
    for (int cpu = 0; cpu < governor->cpu_count; cpu++) {
        struct bucket *bucket = &governor->buckets[cpu];

        if (bucket->level_ns > bucket->peak_ns)
            bucket->peak_ns = bucket->level_ns;
        if (bucket->peak_ns - bucket->level_ns > governor->allowance_ns) {
            leave(governor, cpu, news);
            return;
        }
    }
    if (governor->now_ns - governor->changed_ns >= TRIAL_NS && reserve(governor) >= 0.5)
        trust(governor);
}

static void decide_while_attached(struct governor *governor, const struct governor_news *news)
{
    if (governor->traced_bytes >= IO_BYTES) {
        governor->last_io_ns = governor->now_ns;
        governor->false_alarm = false;
    }

    bool in_io = governor->now_ns - governor->last_io_ns < LINGER_NS;
    if (reserve(governor) <= -1)
        detach(governor, lowest_cpu(governor));
    else if (in_io && (governor->on_trial || reserve(governor) <= 0))
        begin_trial(governor);
    else if (governor->on_trial)
        judge_trial(governor, news);
    else if (reserve(governor) <= 0)
        leave(governor, lowest_cpu(governor), news);
}

static bool can_overdraw(const struct governor *governor)
{
    return reserve(governor) > OVERDRAFT_RESERVE;
}

/* Signs that proved empty last time get no credit. */
static double reserve_for_suspicion(const struct governor *governor)
{
    return governor->false_alarm ? 0.25 : OVERDRAFT_RESERVE;
}

static bool heeds_suspicion(const struct governor *governor)
{
    return reserve(governor) > reserve_for_suspicion(governor);
}

static int64_t time_to_trial_ns(const struct governor *governor)
{
    return governor->changed_ns + governor->backoff_ns - governor->now_ns;
}

static void decide_while_detached(struct governor *governor)
{
    if ((governor->traced_bytes >= IO_BYTES && can_overdraw(governor)) ||
        (governor->suspected_bytes >= IO_BYTES && heeds_suspicion(governor))) {
        governor->last_io_ns = governor->now_ns;
        governor->false_alarm = true;
        begin_trial(governor);
    } else if (time_to_trial_ns(governor) <= 0 && can_overdraw(governor)) {
        begin_trial(governor);
    }
}

void governor_decide(struct governor *governor, int64_t now_ns, const struct governor_news *news)
{
    pass_time(governor, now_ns, news);
    if (news->exact)
        trust(governor);
    else if (governor->attached)
        decide_while_attached(governor, news);
    else
        decide_while_detached(governor);
}

void governor_welcome(struct governor *governor)
{
    if (reserve(governor) > 0)
        trust(governor);
}

static int64_t time_to_reserve_ns(const struct governor *governor, double wanted)
{
    double missing_ns = (wanted - reserve(governor)) * (double)governor->capacity_ns;

    return llround(fmin(missing_ns / governor->budget, 3600.0 * NS_PER_S)) + MS;
}

struct governor_alarms governor_alarms(const struct governor *governor)
{
    struct governor_alarms alarms = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};

    if (governor->attached) {
        int64_t step_ns = governor->capacity_ns / (reserve(governor) < 0.125 ? 100 : 8);

        if (governor->on_trial) {
            step_ns = governor->allowance_ns / 2;
            alarms.pause_ns = TRIAL_NS;
        }
        alarms.spent_ns = MAX(step_ns, LEAST_SPENDING_NS);
        return alarms;
    }
    if (!can_overdraw(governor)) {
        alarms.pause_ns = time_to_reserve_ns(governor, OVERDRAFT_RESERVE);
        return alarms;
    }
    alarms.traced_bytes = IO_BYTES;
    alarms.pause_ns = time_to_trial_ns(governor);
    if (heeds_suspicion(governor))
        alarms.suspected_bytes = IO_BYTES;
    else
        alarms.pause_ns =
            MIN(alarms.pause_ns, time_to_reserve_ns(governor, reserve_for_suspicion(governor)));
    return alarms;
}
