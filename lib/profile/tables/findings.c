#include <math.h>

#include "lib/profile/profile.h"

DEFINE_RECORD(evidence, EVIDENCE_COLUMNS);
DEFINE_RECORD(finding_row, FINDING_COLUMNS);

static double finding_weight(const void *row)
{
    const struct finding_row *finding = row;

    return isnan(finding->seconds_lost) ? 0 : finding->seconds_lost;
}

const struct table_spec findings_spec = {
    .name = "findings",
    .description = "What to change, the costliest first.",
    ROWS_OF(finding_row),
    .limit = 64,
    .weight = finding_weight,
    .heaviest_first = true,
    .derived = true,
};
