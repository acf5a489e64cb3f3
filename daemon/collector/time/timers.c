#include "daemon/collector/time/timers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

enum {
    MAX_RATE_HZ = 4999,
    TRIAL_PERIOD_NS = 100000,
    TRIAL_INTERRUPTS = 9,
};

struct timer {
    int fd, cpu;
    struct bpf_link *link;
};

/* This uses a software clock, and leaves the hardware counters to the job's own tools. The clock
 * also ticks on an idle CPU, where it samples blocked threads. */
static int open_timer(int cpu, int64_t period_ns)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .disabled = true,
    };

    return (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_all(struct timers *timers, int64_t rate_hz, struct error *error)
{
    int cpu_count = libbpf_num_possible_cpus();

    if (rate_hz < 1 || rate_hz > MAX_RATE_HZ)
        return error_set(error, "[sampling] rate_hz must be from 1 to %d", MAX_RATE_HZ);
    if (cpu_count < 0)
        return error_errno(error, "cannot count the CPUs");
    timers->period_ns = NS_PER_S / rate_hz;
    timers->all = xcalloc(cpu_count, sizeof *timers->all);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = open_timer(cpu, timers->period_ns);

        if (fd >= 0)
            timers->all[timers->count++] = (struct timer){.fd = fd, .cpu = cpu};
        else if (errno == EACCES)
            return error_set(error, "this kernel.perf_event_paranoid allows no sampling timer "
                                    "unless the collector starts with CAP_SYS_ADMIN");
        else if (errno != ENODEV) /* offline */
            return error_errno(error, "cannot open a sampling timer on CPU %d", cpu);
    }
    return 0;
}

void timers_open(struct timers *timers, int64_t rate_hz)
{
    open_all(timers, rate_hz, &timers->failure);
}

void timers_close(struct timers *timers)
{
    for (size_t i = 0; i < timers->count; i++)
        close(timers->all[i].fd);
    free(timers->all);
}

static void set_period(const struct timer *timer, uint64_t ns)
{
    ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &ns);
}

void timers_restart(const struct timers *timers, int64_t period_ns,
                    void (*before)(int cpu, void *context), void *context)
{
    for (struct timer *timer = timers->all; timer < timers->all + timers->count; timer++) {
        before(timer->cpu, context);
        set_period(timer, period_ns);
    }
}

/* An interrupt shows as the longest gap between two readings of the clock in each period. */
static int64_t longest_gap_ns(void)
{
    int64_t last_ns = clock_read_ns(CLOCK_MONOTONIC), longest_ns = 0;

    for (int64_t end_ns = last_ns + TRIAL_PERIOD_NS; last_ns < end_ns;) {
        int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);

        longest_ns = MAX(longest_ns, now_ns - last_ns);
        last_ns = now_ns;
    }
    return longest_ns;
}

static int compare_gaps(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int64_t timers_measure_interrupt_ns(const struct timers *timers)
{
    int64_t gaps_ns[TRIAL_INTERRUPTS];
    struct timer *timer = timers->all;

    for (int cpu = sched_getcpu(); timer < timers->all + timers->count && timer->cpu != cpu;)
        timer++;
    if (timer == timers->all + timers->count)
        return 0;
    set_period(timer, TRIAL_PERIOD_NS);
    ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0);
    for (int i = 0; i < TRIAL_INTERRUPTS; i++)
        gaps_ns[i] = longest_gap_ns();
    ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
    set_period(timer, timers->period_ns);
    qsort(gaps_ns, TRIAL_INTERRUPTS, sizeof *gaps_ns, compare_gaps);
    return gaps_ns[TRIAL_INTERRUPTS / 2];
}

int timers_start(struct timers *timers, const struct bpf_program *program, struct error *error)
{
    if (timers->failure.text[0])
        return error_set(error, "%s", timers->failure.text);
    for (struct timer *timer = timers->all; timer < timers->all + timers->count; timer++) {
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

void timers_stop(struct timers *timers)
{
    for (struct timer *timer = timers->all; timer < timers->all + timers->count; timer++) {
        bpf_link__destroy(timer->link);
        timer->link = NULL;
    }
}
