/* call_costs FILE ROUNDS: prints the nanoseconds that each of four calls takes, at best. */
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/clock.h"

enum {
    CALLS = 200
};

static const struct {
    long number;
    size_t size;
} kinds[] = {{SYS_getppid, 0}, {SYS_write, 1}, {SYS_read, 1}, {SYS_write, 4096}};

/* Through libc's own functions, where a preloaded tracer sees them. */
static long make_call(long number, int fd, size_t size)
{
    static char block[4096];

    if (number == SYS_getppid)
        return getppid();
    return number == SYS_write ? write(fd, block, size) : read(fd, block, size);
}

static double time_calls(int fd, long number, size_t size)
{
    lseek(fd, 0, SEEK_SET);

    int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
    for (int call = 0; call < CALLS; call++) {
        if (make_call(number, fd, size) < (long)size)
            err(1, "call %ld", number);
    }
    return (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns) / CALLS;
}

int main(int argc, char **argv)
{
    int fd = argc == 3 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;

    if (fd < 0)
        errx(2, "usage: call_costs FILE ROUNDS");
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        double best_ns = INFINITY;

        for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
            best_ns = fmin(best_ns, time_calls(fd, kinds[kind].number, kinds[kind].size));
        printf("%.1f ", best_ns);
    }
    puts("");
    return 0;
}
