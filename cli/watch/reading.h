/* One line of `dcprof watch`: what a node did between two pulses, or what all did in a round. */
#pragma once

#include "lib/wire/pulse.h"

enum gauge_kind {
    GAUGE_LEVEL, /* as last sampled */
    GAUGE_RATE,  /* a second */
    GAUGE_SHARE, /* percent of the node's CPU time */
    GAUGE_CPUS,  /* CPU time a second */
    GAUGE_SPLIT, /* percent of the ranks' time */
};

struct gauge {
    const char *name; /* in JSON */
    const char *heading;
    enum gauge_kind kind;
    bool bytes;
    int64_t (*read)(const struct pulse *pulse);
    const char *layer; /* that measures it; NULL for CPUs and the split */
    bool of_job;       /* a rate of the job: summed over nodes, not averaged, and with a trend */
    int importance;    /* the least important go first on a narrow terminal; 0 is for JSON only */
    double outlier_floor; /* a node this far from the median may stand out; 0 for never */
};

enum {
    GAUGE_COUNT = 34,
    MAX_OUTLIERS = 3,
};

extern const struct gauge gauges[GAUGE_COUNT];

struct outlier {
    const char *node;
    size_t gauge;
    double value, median;
};

struct reading {
    const char *step;
    const char *node; /* NULL in a summary */
    size_t nodes;     /* in a summary */
    int64_t time_us, interval_us;
    bool since_start;
    bool sampled;    /* the hooks missed some calls, so file and syscall rates are lower bounds */
    bool suspended;  /* for some of the interval */
    int64_t idle_us; /* since the last work; NONE if that is not known */
    const struct words *uncounted_io;
    const char *stall, *stall_advice; /* of the whole job; NULL unless it has stalled */
    double split_us;                  /* the time that the split is of */
    double values[GAUGE_COUNT];       /* NaN where not measured */
    double trends[GAUGE_COUNT];       /* percent; NaN until there have been enough */
    struct outlier outliers[MAX_OUTLIERS];
    size_t outlier_count;
};

/* Without an earlier pulse, the averages since the step began. It borrows the names from `now`. */
struct reading reading_between(const struct pulse *before, const struct pulse *now);
/* Of at least one node's. */
struct reading reading_summarise(const struct reading *const *readings, size_t count);
bool gauge_is_lower_bound(const struct gauge *gauge, const struct reading *reading);
