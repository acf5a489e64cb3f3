#include <math.h>

#include "lib/profile/profile.h"
#include "lib/util/text.h"

DEFINE_RECORD(evidence, EVIDENCE_COLUMNS);
DEFINE_RECORD(finding_row, FINDING_COLUMNS);

/* Without a cost in time, what is critical has ended the run and comes first; the rest come last.
 */
static double finding_weight(const void *row)
{
    const struct finding_row *finding = row;

    if (finding->ongoing > 0)
        return 1e19;
    if (!isnan(finding->seconds_lost))
        return finding->seconds_lost;
    if (finding->idle_s > 0 && !text_equal(finding->severity, "info"))
        return finding->idle_s;
    if (text_equal(finding->severity, "critical"))
        return 1e18;
    return text_equal(finding->severity, "warning") ? 1e-6 : 0;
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
