/* What the rules share while they look at one profile. Times are wall-clock seconds unless their
 * names say otherwise, and NaN where unknown, so that a comparison with one is false. */
#pragma once

#include <math.h>

#include "lib/findings/file_costs.h"
#include "lib/findings/findings.h"
#include "lib/findings/wording.h"
#include "lib/util/buffer.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

struct analysis {
    const struct profile *profile;
    const struct findings_config *config;
    const struct findings_context *context; /* may be NULL */
    double wall_s;
    double unexplained_s; /* what no finding has claimed yet */
    double parallelism;   /* ranks or processes at work at once, on average; at least 1 */
    double launch_weight; /* below 1 where launches ran side by side */
    bool needs_its_cpus;  /* some advice so far would be undone by asking for fewer */
    struct file_costs files;
};

/* What a rule saw. It becomes a finding if it cost enough. */
struct finding_draft {
    double seconds;        /* NaN: its cost is unknown or is not time, and it is always reported */
    const char *severity;  /* NULL: by its cost */
    struct buffer message; /* what happened, without the cost */
    struct buffer advice;  /* its first sentence must do alone, in a brief report */
    struct words options;  /* the advice as Slurm options or variables; see draft_offer */
    double core_seconds;   /* freed by advice that saves no time; else NaN */
    bool needs_its_cpus;   /* its advice relies on all of the job's CPUs, or on more */
    struct evidence evidence; /* its text is borrowed from the profile */
    bool lower_bound;         /* its count or bytes may be too low */
    char *peer;               /* owned, for a peer that the profile does not spell out */
};

/* Adds an option, such as --mem=2G or OMP_NUM_THREADS=1, with which the job can be submitted again
 * as it is. The result, good until the finding is made, is for the advice to quote. */
const char *draft_offer(struct finding_draft *draft, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void analysis_init(struct analysis *analysis, const struct profile *profile,
                   const struct findings_config *config, const struct findings_context *context);
void analysis_free(struct analysis *analysis);

/* Whether that rule has fired; and its cost, or 0. */
bool analysis_found(const struct analysis *analysis, const char *id);
double analysis_claimed_s(const struct analysis *analysis, const char *id);
bool analysis_uses_gpus(const struct analysis *analysis);

static inline double seconds_of_us(int64_t us)
{
    return known(us) ? (double)us / 1e6 : NAN;
}

static inline double seconds_between(int64_t start_us, int64_t end_us)
{
    return known(start_us) && known(end_us) ? seconds_of_us(end_us - start_us) : NAN;
}

static inline bool reaches_percent(double part, double whole, double percent)
{
    return part > 0 && whole > 0 && part * 100 >= whole * percent;
}

/* The CPU time that threads used or were waiting for. */
double cpu_demand_s(int64_t cpu_us, const struct time_split *time);
/* On how many nodes the script's step ran one, all at the same time. */
double analysis_script_copies(const struct analysis *analysis, const struct script_row *script);
/* The wall-clock time that a share of the time split took: the average rank's, and the script's.
 * The share is named by its offset in a time_split. */
double analysis_share_s(const struct analysis *analysis, size_t share);
#define SHARE_S(analysis, member) analysis_share_s(analysis, offsetof(struct time_split, member))
/* The part of its time in which the job was not waiting for a CPU. Thresholds in percent apply to
 * that, so that a busy node hides no other finding. */
double analysis_unhindered(const struct analysis *analysis);
