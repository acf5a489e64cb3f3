#include "daemon/collector/budget/call_cost.h"

#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/clock.h"

/* The best of many short rounds, because an interruption only ever adds time. */
double call_cost_ns(void)
{
    enum {
        ROUNDS = 16,
        CALLS = 64,
    };
    double best_ns = INFINITY;

    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);

        for (int call = 0; call < CALLS; call++)
            syscall(SYS_getppid);
        best_ns = fmin(best_ns, (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns) / CALLS);
    }
    return best_ns;
}

int64_t hook_entry_cost_ns(void)
{
    /* A hook that does nothing takes about a quarter as long as a system call that does nothing. */
    return llround(call_cost_ns() / 4);
}
