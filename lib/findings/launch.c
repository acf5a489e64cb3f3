#include "lib/findings/launch.h"

void launch_name(const struct analysis *analysis, const struct launch_row *launch,
                 struct buffer *out)
{
    if (table_count(&analysis->profile->launches) < 2 || !launch->launch)
        return;
    if (launch->program)
        buffer_printf(out, " of %s (launch %s)", launch->program, launch->launch);
    else
        buffer_printf(out, " of launch %s", launch->launch);
}

const struct launch_row *launches_worst(const struct analysis *analysis,
                                        double (*loss_s)(const struct analysis *,
                                                         const struct launch_row *),
                                        double *total_s)
{
    const struct launch_row *worst = NULL;
    double worst_s = 0;

    *total_s = 0;
    TABLE_FOR_EACH (const struct launch_row, launch, &analysis->profile->launches) {
        double seconds = launch->row.other ? 0 : fmax(0, loss_s(analysis, launch));

        *total_s += seconds * analysis->launch_weight;
        if (seconds > worst_s) {
            worst = launch;
            worst_s = seconds;
        }
    }
    return worst;
}
