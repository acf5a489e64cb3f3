#include "daemon/collector/io/governor.h"

#include <math.h>
#include <stdlib.h>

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

    for (int cpu = 0; cpu < governor->cpu_count; cpu++) {
        struct bucket *bucket = &governor->buckets[cpu];

        bucket->level_ns += llround(elapsed_ns * governor->budget);
        if (bucket->level_ns > governor->capacity_ns || news->exact)
            bucket->level_ns = governor->capacity_ns;
    }
    governor->traced_bytes = governor->traced_bytes * fading + (double)news->traced_bytes;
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

static void judge_trial(struct governor *governor)
{
    for (int cpu = 0; cpu < governor->cpu_count; cpu++) {
        struct bucket *bucket = &governor->buckets[cpu];

        if (bucket->level_ns > bucket->peak_ns)
            bucket->peak_ns = bucket->level_ns;
        if (bucket->peak_ns - bucket->level_ns > governor->allowance_ns) {
            detach(governor, cpu);
            return;
        }
    }
    if (governor->now_ns - governor->changed_ns >= TRIAL_NS && reserve(governor) >= 0.5)
        trust(governor);
}

static void decide_while_attached(struct governor *governor)
{
    if (governor->traced_bytes >= IO_BYTES) {
        governor->last_io_ns = governor->now_ns;
        governor->false_alarm = false;
    }

    bool in_io = governor->now_ns - governor->last_io_ns < LINGER_NS;
    if (reserve(governor) <= -1 || (reserve(governor) <= 0 && !in_io && !governor->on_trial))
        detach(governor, lowest_cpu(governor));
    else if (in_io && (governor->on_trial || reserve(governor) <= 0))
        begin_trial(governor);
    else if (governor->on_trial)
        judge_trial(governor);
}

static void decide_while_detached(struct governor *governor)
{
    bool can_overdraw = reserve(governor) > -0.75;

    /* Signs that proved empty last time, such as those of a loop of tiny writes, get no credit. */
    if ((governor->traced_bytes >= IO_BYTES && can_overdraw) ||
        (governor->suspected_bytes >= IO_BYTES &&
         (governor->false_alarm ? reserve(governor) > 0.25 : can_overdraw))) {
        governor->last_io_ns = governor->now_ns;
        governor->false_alarm = true;
        begin_trial(governor);
    } else if (governor->now_ns - governor->changed_ns >= governor->backoff_ns && can_overdraw) {
        begin_trial(governor);
    }
}

void governor_decide(struct governor *governor, int64_t now_ns, const struct governor_news *news)
{
    pass_time(governor, now_ns, news);
    if (news->exact)
        trust(governor);
    else if (governor->attached)
        decide_while_attached(governor);
    else
        decide_while_detached(governor);
}

void governor_welcome(struct governor *governor)
{
    if (reserve(governor) > 0)
        trust(governor);
}

bool governor_is_strained(const struct governor *governor)
{
    return !governor->attached || governor->on_trial || reserve(governor) < 0.25;
}

int64_t governor_safe_pause_ns(const struct governor *governor)
{
    return governor->buckets[lowest_cpu(governor)].level_ns;
}
