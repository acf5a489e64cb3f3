/* Works out what a job's owner should change. docs/reference/rules.md describes the rules. */
#pragma once

#include "lib/config/config.h"
#include "lib/profile/profile.h"

/* A mount's mean time for one call, in other jobs. NaN where too few were seen to say. */
struct usual_latency {
    double read_ns;     /* read_latency_ns over its count */
    double write_ns;    /* write_latency_ns, likewise */
    double metadata_ns; /* metadata_ns over opens + closes + stats + seeks */
    double sync_ns;     /* sync_ns over syncs */
    /* The mean size of those reads and writes, because larger ones rightly take longer. */
    double read_bytes;
    double write_bytes;
};

/* What one profile cannot know, and a server can. */
struct findings_context {
    /* Returns false if nothing is known about the mount. */
    bool (*usual_latency)(const char *mount, struct usual_latency *usual, void *data);
    void *data;
};

/* The figures above for one mount row, or for the sum of many jobs' rows. */
struct usual_latency findings_latency_of(const struct file_use *use);

/* The ID of the rule whose spelling is closest. */
const char *findings_nearest_rule(const char *typed);

/* Fails if `disabled` names a rule that does not exist, which findings_evaluate passes over. */
int findings_check_config(const struct findings_config *config, struct error *error);

/* Replaces the findings of a finished profile. `context` may be NULL.
 *
 * There is always at least one: where no rule warns, the verdict is an info finding, "healthy" or
 * "no_verdict". So an empty table means that the profile has not been evaluated. */
void findings_evaluate(struct profile *profile, const struct findings_config *config,
                       const struct findings_context *context);

/* Whether this is the ID of a verdict, which no rule has. */
bool findings_is_verdict(const char *id);

/* The verdict among a profile's findings; NULL where a warning speaks for it. */
const struct finding_row *findings_verdict(const struct profile *profile);
