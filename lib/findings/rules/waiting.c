/* Waiting that no other rule explains. */
#include "lib/findings/allocation.h"
#include "lib/findings/rules.h"

/* The busiest process's time in sleep calls. */
static double timers_s(const struct profile *profile)
{
    const struct process_row *busiest = (const struct process_row *)profile->processes.rows;

    return busiest && known(busiest->pid) ? seconds_of_us(busiest->asleep.timers_us) : NAN;
}

void check_low_cpu_use(struct analysis *analysis, struct finding_draft *draft)
{
    if (!allocation_can_be_judged(analysis))
        return;

    double asleep_s = SHARE_S(analysis, sleep_us), network_s = SHARE_S(analysis, network_us);
    double claimed_s = analysis->wall_s - analysis->unexplained_s -
                       analysis_claimed_s(analysis, "cpu_contention") -
                       analysis_claimed_s(analysis, "shared_cores");
    /* Moving data through sockets keeps a CPU busy, and is no wait. */
    double off_cpu_s =
        analysis->wall_s -
        seconds_of_us(counters_cpu_us(&analysis->profile->totals.counters)) / analysis->parallelism;
    double blocked_s = asleep_s + fmin(network_s, fmax(0, off_cpu_s - asleep_s));

    if (!reaches_percent(blocked_s - claimed_s, analysis->wall_s * analysis_unhindered(analysis),
                         100 - analysis->config->cpu_use_percent))
        return;
    draft->seconds = blocked_s - claimed_s;
    buffer_printf(&draft->message, "The job %s for %s of the time.",
                  2 * asleep_s < blocked_s ? "waited for the network" : "was asleep",
                  units_percent(blocked_s / analysis->wall_s).text);
    if (2 * asleep_s < blocked_s)
        buffer_puts(&draft->advice, "Fetch the data before the job starts, or keep several "
                                    "requests in flight. `dcprof report JOB --section "
                                    "network` shows the peers.");
    else if (2 * timers_s(analysis->profile) > blocked_s)
        buffer_puts(&draft->advice,
                    "Shorten or remove its sleep calls, which took most of that. If it polls for "
                    "another job's output, start it with --dependency instead.");
    else
        buffer_puts(&draft->advice,
                    "Find what it waits for: a sleep call, a lock, a pipe or a server. `dcprof "
                    "report JOB --section time,syscalls` shows where.");
}
