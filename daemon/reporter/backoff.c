#include "daemon/reporter/backoff.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_DOUBLINGS = 22
};

static const double first_pause_s = 0.25;
static const double longest_retry_after_s = 600;

double backoff_pause_s(unsigned earlier_failures, double longest_s, double retry_after_s)
{
    double pause_s = fmin(ldexp(first_pause_s, (int)MIN(earlier_failures, MAX_DOUBLINGS)),
                          fmax(longest_s, first_pause_s));

    return pause_s * (0.5 + 0.5 * arc4random() / UINT32_MAX) +
           fmin(retry_after_s, longest_retry_after_s);
}
