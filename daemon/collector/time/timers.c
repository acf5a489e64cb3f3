#include "daemon/collector/time/timers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

enum {
    MAX_RATE_HZ = 4999
};

static struct timer {
    int fd;
    struct bpf_link *link;
} * timers;
static size_t timer_count;
static struct error failure;

/* A clock rather than a hardware counter: those belong to the job's own tools. */
static int open_timer(int cpu, int64_t rate_hz)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_S / rate_hz,
        .exclude_idle = true,
        .disabled = true,
    };

    return (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_all(int64_t rate_hz, struct error *error)
{
    int cpu_count = libbpf_num_possible_cpus();

    if (rate_hz < 1 || rate_hz > MAX_RATE_HZ)
        return error_set(error, "[sampling] rate_hz must be from 1 to %d", MAX_RATE_HZ);
    if (cpu_count < 0)
        return error_errno(error, "cannot count the CPUs");
    timers = xcalloc(cpu_count, sizeof *timers);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = open_timer(cpu, rate_hz);

        if (fd >= 0)
            timers[timer_count++].fd = fd;
        else if (errno == EACCES)
            return error_set(error, "this kernel.perf_event_paranoid allows no sampling timer "
                                    "unless the collector starts with CAP_SYS_ADMIN");
        else if (errno != ENODEV) /* offline */
            return error_errno(error, "cannot open a sampling timer on CPU %d", cpu);
    }
    return 0;
}

void timers_open(int64_t rate_hz)
{
    open_all(rate_hz, &failure);
}

int timers_start(const struct bpf_program *program, struct error *error)
{
    if (failure.text[0])
        return error_set(error, "%s", failure.text);
    for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
        int copy = fcntl(timer->fd, F_DUPFD_CLOEXEC, 0); /* a link closes what it is given */

        if (copy >= 0 && (timer->link = bpf_program__attach_perf_event(program, copy)))
            continue;
        error_errno(error, "cannot attach to a sampling timer");
        if (copy >= 0)
            close(copy);
        return -1;
    }
    return 0;
}

void timers_stop(void)
{
    for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
        bpf_link__destroy(timer->link);
        timer->link = NULL;
    }
}
