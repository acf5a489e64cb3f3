#include "lib/findings/cpu_use.h"

#include "lib/findings/launch.h"

/* A job counts as no slower within this share of its run. */
#define TOLERATED_SLOWDOWN 0.03
/* A node or rank that does this much more than the average one needs more than its share. */
#define UNEVEN 1.2

double node_total_cpus(const struct node_row *node)
{
    if (!node || node->stats.node_wide.elapsed_us <= 0)
        return NAN;

    const struct node_wide *all = &node->stats.node_wide;
    double busy_us = (double)value_sum(all->cpu_user_us, all->cpu_system_us);
    double rest_us =
        (double)value_sum(value_sum(all->cpu_idle_us, all->cpu_iowait_us), all->cpu_steal_us);

    return round((busy_us + rest_us) / (double)all->elapsed_us);
}

double time_with_cpus_s(const struct profile *profile, int64_t least, int64_t most)
{
    double seconds = profile->concurrency.rows ? 0 : NAN;

    TABLE_FOR_EACH (const struct concurrency_row, level, &profile->concurrency)
        if (level->cpus >= least && level->cpus <= most)
            seconds += seconds_of_us(or_zero(level->time_us));
    return seconds;
}

double mean_busy_cpus(const struct profile *profile)
{
    return fmax(1, seconds_of_us(counters_cpu_us(&profile->totals.counters)) /
                       fmax(time_with_cpus_s(profile, 1, INT64_MAX), 1e-3));
}

int64_t most_ranks_at_once(const struct profile *profile)
{
    int64_t most = 1;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches) {
        int64_t ranks = 0;

        TABLE_FOR_EACH (const struct launch_row, other, &profile->launches)
            if (other == launch || (!other->row.other && other->start_us <= launch->start_us &&
                                    launch->start_us < other->end_us))
                value_add(&ranks, other->size);
        most = value_max(most, ranks);
    }
    return most;
}

/* With only `cpus` on each node, the moments that kept more busy would stretch by this much. */
static double slowdown_s(const struct profile *profile, double cpus)
{
    double seconds = 0;

    TABLE_FOR_EACH (const struct concurrency_row, level, &profile->concurrency)
        seconds += seconds_of_us(or_zero(level->time_us)) * fmax(0, (double)level->cpus / cpus - 1);
    return seconds;
}

static bool nodes_are_even(const struct profile *profile)
{
    double mean_us =
        (double)counters_cpu_us(&profile->totals.counters) / (double)profile->job.node_count;

    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile))
        if ((double)counters_cpu_us(&node->counters) > UNEVEN * mean_us)
            return false;
    return true;
}

/* Each task gets as many CPUs as the next, so all need what the busiest rank does. */
static double rank_unevenness(const struct profile *profile)
{
    double most = 1;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches) {
        double busiest_s = (double)launch->cpu_ns.max / 1e9;

        if (busiest_s > UNEVEN * launch_seconds(launch))
            most = fmax(most, (double)launch->cpu_ns.max / histogram_mean(&launch->cpu_ns));
    }
    return most > UNEVEN ? most : 1;
}

double cores_needed(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct totals *totals = &profile->totals;
    double nodes = (double)value_max(profile->job.node_count, 1);
    /* The count is summed over nodes, and a delay on any one of them may hold up all. */
    double tolerated_s =
        TOLERATED_SLOWDOWN * analysis->wall_s * (nodes_are_even(profile) ? nodes : 1);
    double on_each = 1;

    if (!profile->concurrency.rows)
        return NAN;
    while (on_each * nodes < (double)job_cores(&profile->job) &&
           slowdown_s(profile, on_each) > tolerated_s)
        on_each++;

    /* Threads that waited for a CPU are in no sample, and a rank needs one even while it sleeps. */
    double wanted =
        cpu_demand_s(counters_cpu_us(&totals->counters), &totals->time) / analysis->wall_s;
    return fmax(ceil(on_each * nodes * rank_unevenness(profile)),
                fmax(ceil(wanted - 0.1), (double)most_ranks_at_once(profile)));
}
