/* pipe_ping_pong ROUNDS: two processes on one CPU pass a byte to and fro, and so do little but
 * switch. Prints the nanoseconds of a round, at best. */
#include <math.h>
#include <sched.h>

#include "tests/workloads/self_timing.h"

enum {
    BATCH = 100
};

static void stay_on_this_cpu(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

int main(int argc, char **argv)
{
    int there[2], back[2];
    double best_s = INFINITY;
    char byte = 0;

    if (argc != 2 || pipe(there) < 0 || pipe(back) < 0)
        errx(2, "usage: pipe_ping_pong ROUNDS");
    stay_on_this_cpu();
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            ;
        return 0;
    }
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= BATCH) {
        double start_s = seconds_on(CLOCK_MONOTONIC);

        for (int i = 0; i < BATCH; i++)
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                err(1, "pipe");
        best_s = fmin(best_s, seconds_on(CLOCK_MONOTONIC) - start_s);
    }
    printf("%.1f\n", best_s / BATCH * 1e9);
    return 0;
}
