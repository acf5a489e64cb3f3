#include "lib/profile/profile.h"
#include "lib/util/text.h"

DEFINE_RECORD(task_failure, TASK_FAILURE_COLUMNS);
DEFINE_RECORD(ending_facts, ENDING_FACTS_COLUMNS);
DEFINE_RECORD(job, JOB_COLUMNS);
DEFINE_RECORD(part, PART_COLUMNS);
DEFINE_RECORD(quality, QUALITY_COLUMNS);
DEFINE_RECORD(step_row, STEP_COLUMNS);

int outcome_order(const char *outcome)
{
    struct job unused;

    return column_choice(column_find(job_columns, "outcome", &(void *){&unused}), outcome);
}

bool outcome_is_bad(const char *outcome)
{
    return outcome && !text_equal(outcome, "completed");
}

enum {
    NOTABLE_MEMORY_BYTES = 64 << 20
};

/* The batch script comes first, then steps that run, then those that failed, then the longest. */
static double step_weight(const void *row)
{
    const struct step_row *step = row;
    const double longer_than_any_us = 1e15;

    if (text_equal(step->step, "batch"))
        return 3 * longer_than_any_us;
    if (!known(step->end_us))
        return 2 * longer_than_any_us;
    return (double)(step->end_us - step->start_us) +
           (outcome_is_bad(step->outcome) ? longer_than_any_us : 0);
}

static int64_t memory_at(const struct table *steps, int64_t time_us)
{
    int64_t bytes = NONE;

    TABLE_FOR_EACH (const struct step_row, step, steps)
        if (step->start_us <= time_us && (!known(step->end_us) || time_us < step->end_us))
            value_add(&bytes, step->peak_memory_bytes);
    return bytes;
}

/* NONE unless the job's cgroup has given it on every node. */
static int64_t counted_peak(const struct profile *profile)
{
    int64_t peak = NONE;

    TABLE_FOR_EACH (const struct node_row, node, &profile->nodes) {
        if (!known(node->stats.step.job_peak_memory_bytes))
            return NONE;
        peak = value_max(peak, node->stats.step.job_peak_memory_bytes);
    }
    return peak;
}

/* Without a cgroup a node's peak is its largest step's: too low where steps ran side by side. */
static void derive_memory_ceiling(struct profile *profile)
{
    int64_t ceiling = NONE, largest = NONE;

    profile->job.memory_ceiling_bytes = profile->steps.rows ? counted_peak(profile) : NONE;
    if (known(profile->job.memory_ceiling_bytes))
        return;
    TABLE_FOR_EACH (const struct step_row, step, &profile->steps) {
        ceiling = value_max(ceiling, memory_at(&profile->steps, step->start_us));
        largest = value_max(largest, step->peak_memory_bytes);
    }
    profile->job.memory_ceiling_bytes = value_max(ceiling, largest);
    if (known(largest) && ceiling - largest > value_max(largest / 10, NOTABLE_MEMORY_BYTES))
        words_add(&profile->quality.blind_spots,
                  "Steps ran at the same time, so a node's peak memory may be higher than shown.");
}

const struct table_spec steps_spec = {
    .name = "steps",
    .description =
        "The steps of a merged job; if there are many, those that failed and the longest.",
    ROWS_OF(step_row),
    .limit = 1024,
    .weight = step_weight,
    .derive = derive_memory_ceiling,
    .keys_never_recur = true,
};
