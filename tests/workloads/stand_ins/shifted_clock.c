/* For a sandbox's ld.so.preload: sets the wall clock of dcprof's programs and of munged ahead by
 * the seconds in /run/clock-shift, which each node has to itself. A change counts at once. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long shift_s(void)
{
    const char *program = program_invocation_short_name;
    char text[32] = "";
    int saved_errno = errno;

    if (strncmp(program, "dcprof", strlen("dcprof")) != 0 && strcmp(program, "munged") != 0)
        return 0;
    int fd = open("/run/clock-shift", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        if (read(fd, text, sizeof text - 1) < 0)
            abort();
        close(fd);
    }
    errno = saved_errno;
    return strtol(text, NULL, 10);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);

    if (status == 0 && clock == CLOCK_REALTIME)
        now->tv_sec += shift_s();
    return status;
}

time_t time(time_t *result)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (result)
        *result = now.tv_sec;
    return now.tv_sec;
}
