/* Prints the nanoseconds that one interrupt of a sampling timer takes from a running program, which
 * BPF's own statistics leave out. It switches a fast timer on and off around a counting loop. */
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "tests/workloads/self_timing.h"

enum {
    PERIOD_NS = 100000,
    ROUNDS = 51,
};

/* For each second on the CPU, so that neighbours do not matter. */
static double count_for_a_while(void)
{
    double count = 0, start = seconds_on(CLOCK_THREAD_CPUTIME_ID);

    for (double end = seconds_on(CLOCK_MONOTONIC) + 0.005; seconds_on(CLOCK_MONOTONIC) < end;)
        count++;
    return count / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = PERIOD_NS,
                                    .disabled = 1};
    int timer = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    double lost[ROUNDS];

    if (timer < 0)
        err(1, "perf_event_open");
    for (int i = 0; i < ROUNDS; i++) {
        double without = count_for_a_while();

        ioctl(timer, PERF_EVENT_IOC_ENABLE, 0);
        lost[i] = 1 - count_for_a_while() / without;
        ioctl(timer, PERF_EVENT_IOC_DISABLE, 0);
    }
    qsort(lost, ROUNDS, sizeof *lost, compare);
    printf("%.0f\n", lost[ROUNDS / 2] * PERIOD_NS);
    return 0;
}
