/* Decides when the syscall hooks may be attached. It is told the time and the costs, and touches
 * nothing itself.
 *
 * Each CPU has a bucket that refills at the budget's rate, and each call draws its cost. When one
 * is empty the hooks go. They return on trial, ever more rarely while a storm lasts, and at once
 * for file I/O, which may overdraw a bucket by its own size. The debt is repaid, so over time the
 * cost stays within the budget. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bucket {
    int64_t level_ns;
    int64_t peak_ns; /* the highest level of this trial */
};

struct governor {
    bool attached;
    int drained_cpu; /* the one that last made the hooks go */

    /* Its own. */
    double budget;
    int64_t capacity_ns;
    int cpu_count;
    struct bucket *buckets;
    int64_t now_ns, changed_ns, last_io_ns, backoff_ns, allowance_ns;
    double traced_bytes, suspected_bytes; /* recent, fading */
    bool on_trial, false_alarm;
};

/* What has happened since the last decision. */
struct governor_news {
    bool exact;              /* a step holds the hooks on */
    int64_t traced_bytes;    /* file I/O that is certain: seen by the hooks, or under way */
    int64_t suspected_bytes; /* hints of it while they are away */
    /* Optional and slow: the bytes of transfers that have yet to return. Asked before the hooks go.
     */
    int64_t (*bytes_under_way)(void);
};

/* What calls for the next decision, whichever comes first. INT64_MAX means never. */
struct governor_alarms {
    int64_t pause_ns;
    int64_t spent_ns; /* by any one CPU */
    int64_t traced_bytes, suspected_bytes;
};

/* `budget` is a share of each CPU, such as 0.01. It starts full and attached. */
struct governor *governor_create(int cpu_count, double budget, int64_t capacity_ns, int64_t now_ns);
void governor_destroy(struct governor *governor);

void governor_spend(struct governor *governor, int cpu, int64_t cost_ns);
/* Sets `attached`. */
void governor_decide(struct governor *governor, int64_t now_ns, const struct governor_news *news);
/* Gives a new step's start its chance, unless a bucket is in debt. */
void governor_welcome(struct governor *governor);

struct governor_alarms governor_alarms(const struct governor *governor);
