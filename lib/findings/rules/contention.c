/* Ranks that were ready to run, and had no CPU to run on. */
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

/* Counts the CPUs in a list such as 0-3,8. */
static int64_t count_cpus(const char *list)
{
    int64_t count = 0;

    while (list && *list) {
        char *end;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

        if (end == list || first < 0 || last < first || last > INT32_MAX)
            return 0;
        count += last - first + 1;
        list = end + (*end == ',');
    }
    return count;
}

static double cpu_wait_s(const struct rank_row *rank)
{
    return seconds_of_us(rank->time.cpu_wait_us);
}

/* The rank that waited longest for a CPU, if that was long. */
static const struct rank_row *most_delayed(const struct analysis *analysis,
                                           const struct launch_row *launch)
{
    const struct rank_row *worst = NULL;

    LAUNCH_FOR_EACH_RANK (rank, single_ranks(analysis->profile), launch)
        if (cpu_wait_s(rank) > (worst ? cpu_wait_s(worst) : 0))
            worst = rank;
    return worst && reaches_percent(cpu_wait_s(worst), launch_seconds(launch),
                                    analysis->config->cpu_wait_percent)
               ? worst
               : NULL;
}

struct crowd {
    int64_t cpus;
    int64_t ranks; /* confined to those CPUs at the same time */
    double demand; /* their threads that ran or wanted to, on average */
};

static struct crowd crowd_around(const struct analysis *analysis, const struct rank_row *rank)
{
    struct crowd crowd = {.cpus = count_cpus(rank->placement.cpu_list)};

    TABLE_FOR_EACH (const struct rank_row, other, single_ranks(analysis->profile)) {
        double together_s = seconds_between(value_max(rank->start_us, other->start_us),
                                            value_min(rank->end_us, other->end_us));

        if (!text_equal(other->node, rank->node) ||
            !text_equal(other->placement.cpu_list, rank->placement.cpu_list) ||
            !(together_s >= seconds_between(rank->start_us, rank->end_us) / 2))
            continue;
        crowd.ranks++;
        crowd.demand += cpu_demand_s(&other->counters, &other->time) /
                        seconds_between(other->start_us, other->end_us);
    }
    return crowd;
}

static bool is_own_doing(const struct analysis *analysis, const struct rank_row *rank)
{
    struct crowd crowd = crowd_around(analysis, rank);

    return crowd.cpus > 0 && crowd.demand > 1.2 * (double)crowd.cpus;
}

static double shared_loss_s(const struct analysis *analysis, const struct launch_row *launch)
{
    const struct rank_row *rank = most_delayed(analysis, launch);

    return rank && is_own_doing(analysis, rank) ? cpu_wait_s(rank) : 0;
}

static double contended_loss_s(const struct analysis *analysis, const struct launch_row *launch)
{
    const struct rank_row *rank = most_delayed(analysis, launch);

    return rank && !is_own_doing(analysis, rank) ? cpu_wait_s(rank) : 0;
}

static void describe_wait(const struct analysis *analysis, const struct launch_row *launch,
                          const struct rank_row *rank, struct suspicion *suspicion)
{
    suspicion->evidence.launch = rank->launch;
    suspicion->evidence.rank = rank->rank;
    suspicion->evidence.node = rank->node;
    buffer_printf(&suspicion->message, "Rank %lld", (long long)rank->rank);
    launch_name(analysis, launch, &suspicion->message);
    buffer_printf(&suspicion->message, " waited for a CPU %s of the time",
                  units_percent(cpu_wait_s(rank) / launch_seconds(launch)).text);
    if (rank->node)
        buffer_printf(&suspicion->message, " on %s", rank->node);
}

void check_shared_cores(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct launch_row *launch = launches_worst(analysis, shared_loss_s, &suspicion->seconds);

    if (!launch)
        return;

    const struct rank_row *rank = most_delayed(analysis, launch);
    struct crowd crowd = crowd_around(analysis, rank);
    bool too_many_ranks = crowd.ranks > crowd.cpus;

    describe_wait(analysis, launch, rank, suspicion);
    buffer_printf(&suspicion->message, ": %.0f %s share %s %s.",
                  too_many_ranks ? (double)crowd.ranks : ceil(crowd.demand),
                  too_many_ranks ? "ranks" : "busy threads", crowd.cpus > 1 ? "CPUs" : "CPU",
                  rank->placement.cpu_list);
    buffer_puts(&suspicion->advice,
                too_many_ranks
                    ? "Give each rank its own core, with srun --cpu-bind=cores. Drop --overcommit, "
                      "--oversubscribe and any taskset in a wrapper script."
                    : "Start no more threads than there are CPUs: set "
                      "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK, or raise --cpus-per-task. Give "
                      "--cpus-per-task to srun too, not only to sbatch.");
}

void check_cpu_contention(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct launch_row *launch =
        launches_worst(analysis, contended_loss_s, &suspicion->seconds);

    if (!launch)
        return;

    const struct rank_row *rank = most_delayed(analysis, launch);
    const struct node_row *node =
        table_find(single_nodes(analysis->profile), &(struct node_row){.node = rank->node});

    describe_wait(analysis, launch, rank, suspicion);
    if (node && seconds_of_us(node->stats.step.throttled_us) >= cpu_wait_s(rank) / 2) {
        buffer_puts(&suspicion->message, ", held back by the job's CPU quota.");
        buffer_puts(&suspicion->advice, "Raise --cpus-per-task, or start fewer threads.");
        return;
    }
    buffer_puts(&suspicion->message, ": something else was running on its CPUs.");
    if (!known(analysis->profile->job.id)) {
        buffer_puts(&suspicion->advice, "Run it again when the machine is quieter.");
        return;
    }
    buffer_puts(&suspicion->advice,
                "Use srun --cpu-bind=cores, and --exclusive if the node was shared. If the CPUs "
                "were yours alone, give your support team the job ID.");
}
