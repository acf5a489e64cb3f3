#include "lib/findings/cpu_use.h"

#include "lib/findings/launch.h"

/* A job counts as no slower within this share of its run. */
#define TOLERATED_SLOWDOWN 0.03
/* A node or rank that does this much more than the average one needs more than its share. */
#define UNEVEN 1.2
/* CPU time for each second of a rank that has one thread, and helpers. */
#define MOST_OF_ONE_THREAD 1.05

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

double room_to_grow(const struct profile *profile, const struct node_row *node)
{
    if (!known(profile->job.id) || !(node_total_cpus(node) > 0) || node->cpus <= 0)
        return 1;

    double room = node_total_cpus(node) / (double)node->cpus;
    if (profile->job.memory_per_cpu > 0)
        room = fmin(room, OFFERED_MEMORY_SHARE * (double)node->stats.node_wide.total_bytes /
                              (double)value_max(node->memory_bytes, 1));
    return fmax(room, 1);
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

/* Its own, and those of the launches that were running as it began. */
static int64_t ranks_beside(const struct profile *profile, const struct launch_row *launch)
{
    int64_t ranks = value_max(launch->size, 1);

    TABLE_FOR_EACH (const struct launch_row, other, &profile->launches)
        if (other != launch && !other->row.other && other->start_us <= launch->start_us &&
            launch->start_us < other->end_us)
            value_add(&ranks, other->size);
    return ranks;
}

int64_t most_ranks_at_once(const struct profile *profile)
{
    int64_t most = 1;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches)
        most = value_max(most, ranks_beside(profile, launch));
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

/* All tasks get the same number of CPUs, so each needs what the most demanding rank of any launch
 * does. A launch whose ranks have several threads may be the one that kept all of `busy` in use. */
static double cores_per_task(const struct profile *profile, double busy)
{
    double most = 1;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches) {
        double unevenness = (double)launch->cpu_ns.max / histogram_mean(&launch->cpu_ns);
        int64_t ranks = launch->row.other ? 1 : ranks_beside(profile, launch);

        if ((double)launch->cpu_ns.max / 1e9 > MOST_OF_ONE_THREAD * launch_seconds(launch))
            most = fmax(most, ceil(busy / (double)ranks * (unevenness > UNEVEN ? unevenness : 1)));
    }
    return most;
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
    double busy = fmax(on_each * nodes, ceil(wanted - 0.1));

    return fmax(busy, cores_per_task(profile, busy) * (double)most_ranks_at_once(profile));
}
