/* What any workload may use. */
#pragma once

#include <err.h>
#include <time.h>

#define MUST(call) must(call, #call)

static inline long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
