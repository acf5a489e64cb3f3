#include "lib/profile/profile.h"

DEFINE_RECORD(job, JOB_COLUMNS);
DEFINE_RECORD(part, PART_COLUMNS);
DEFINE_RECORD(quality, QUALITY_COLUMNS);
DEFINE_RECORD(step_row, STEP_COLUMNS);

static double step_weight(const void *row)
{
    const struct step_row *step = row;

    return known(step->end_us) ? (double)(step->end_us - step->start_us) : (double)INT64_MAX;
}

const struct table_spec steps_spec = {
    .name = "steps",
    .description = "The steps of a merged job; the longest if there are many.",
    ROWS_OF(step_row),
    .limit = 1024,
    .weight = step_weight,
    .keys_never_recur = true,
};
