#include "lib/profile/trend.h"

#include <math.h>

enum {
    STABLE_PERCENT = 5
};

static double window_mean(const double *values)
{
    double sum = 0;
    int count = 0;

    for (int i = 0; i < TREND_SLOTS; i++) {
        if (!isnan(values[i])) {
            sum += values[i];
            count++;
        }
    }
    return count ? sum / count : NAN;
}

double trend_percent(const double *values, size_t count)
{
    if (count < 2 * TREND_SLOTS)
        return NAN;

    double before = window_mean(values + count - 2 * TREND_SLOTS);
    double recent = window_mean(values + count - TREND_SLOTS);
    if (before == 0 && !isnan(recent))
        return recent > 0 ? 100 : 0;
    return 100 * (recent - before) / before;
}

const char *trend_name(double percent)
{
    if (isnan(percent))
        return NULL;
    return fabs(percent) <= STABLE_PERCENT ? "stable" : percent > 0 ? "rising" : "falling";
}
