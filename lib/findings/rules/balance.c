/* Ranks that wait for other ranks. Each launch is judged alone. */
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"
#include "lib/util/alloc.h"

static const struct rank_row *slowest_rank(const struct analysis *analysis,
                                           const struct launch_row *launch)
{
    const struct rank_row *slowest = NULL;

    LAUNCH_FOR_EACH_RANK (rank, single_ranks(analysis->profile), launch)
        if (!slowest || rank->time.compute_us > slowest->time.compute_us)
            slowest = rank;
    /* The outliers are the whole job's, and may miss this launch's. */
    return slowest && slowest->time.compute_us >= launch->compute_ns.max / 1000 ? slowest : NULL;
}

static int compare_doubles(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;

    return (difference > 0) - (difference < 0);
}

/* The lower one of an even number. Of groups' means, where ranks are grouped. */
static double median_compute_s(const struct analysis *analysis, const struct launch_row *launch)
{
    double *seconds = xcalloc(table_count(&analysis->profile->ranks) + 1, sizeof *seconds);
    size_t count = 0;

    LAUNCH_FOR_EACH_RANK (rank, &analysis->profile->ranks, launch)
        if (known(rank->time.compute_us))
            seconds[count++] = rank_mean(rank, rank->time.compute_us) / 1e6;
    qsort(seconds, count, sizeof *seconds, compare_doubles);

    double median = count ? seconds[(count - 1) / 2] : histogram_mean(&launch->compute_ns) / 1e9;
    free(seconds);
    return median;
}

/* With the work spread evenly, the slowest rank would be as fast as the average one. */
static double uneven_s(const struct analysis *analysis, const struct launch_row *launch)
{
    const struct histogram *compute = &launch->compute_ns;
    double excess_s = ((double)compute->max - histogram_mean(compute)) / 1e9;

    if (compute->count < 2 || !(excess_s > 0))
        return 0;
    return reaches_percent(excess_s, launch_seconds(launch) * analysis_unhindered(analysis),
                           analysis->config->imbalance_percent)
               ? excess_s
               : 0;
}

/* The node that has all of the slow ranks, at least two, and no other; else NULL. */
static const char *straggling_node(const struct analysis *analysis, const struct launch_row *launch)
{
    const struct rank_row *slowest = slowest_rank(analysis, launch);
    double slow_s = (median_compute_s(analysis, launch) + (double)launch->compute_ns.max / 1e9) / 2;
    int slow_ranks = 0;

    if (!slowest || !slowest->node || analysis->profile->job.node_count < 2)
        return NULL;
    LAUNCH_FOR_EACH_RANK (rank, single_ranks(analysis->profile), launch) {
        bool slow = seconds_of_us(rank->time.compute_us) > slow_s;

        if (slow != text_equal(rank->node, slowest->node))
            return NULL;
        slow_ranks += slow;
    }
    return slow_ranks >= 2 ? slowest->node : NULL;
}

static double straggler_loss_s(const struct analysis *analysis, const struct launch_row *launch)
{
    double seconds = uneven_s(analysis, launch);

    return seconds > 0 && straggling_node(analysis, launch) ? seconds : 0;
}

static double imbalance_loss_s(const struct analysis *analysis, const struct launch_row *launch)
{
    double seconds = uneven_s(analysis, launch);

    return seconds > 0 && !straggling_node(analysis, launch) ? seconds : 0;
}

/* Continues "Rank 7 computes". */
static void describe_excess(const struct analysis *analysis, const struct launch_row *launch,
                            struct finding_draft *draft)
{
    const struct rank_row *slowest = slowest_rank(analysis, launch);
    double most_s = (double)launch->compute_ns.max / 1e9;
    double median_s = median_compute_s(analysis, launch);
    struct buffer *out = &draft->message;

    draft->evidence.launch = launch->launch;
    draft->evidence.rank = slowest ? slowest->rank : NONE;
    draft->evidence.node = slowest ? slowest->node : NULL;
    if (most_s > 50 * median_s)
        buffer_printf(out, " for %s, and the median rank hardly at all",
                      units_seconds(most_s).text);
    else if (most_s > 1.1 * median_s)
        buffer_printf(out, " %s as long as the median", units_factor(most_s / median_s).text);
    else {
        buffer_printf(out, " for %s, as most do, but some only for %s.", units_seconds(most_s).text,
                      units_ns((double)launch->compute_ns.min).text);
        return;
    }
    buffer_printf(out, "; the others %s about %s.",
                  launch->mpi_ns.sum > 0 ? "wait" : "are idle for",
                  units_seconds(most_s - median_s).text);
}

void check_straggler_node(struct analysis *analysis, struct finding_draft *draft)
{
    const struct launch_row *launch = launches_worst(analysis, straggler_loss_s, &draft->seconds);

    if (!launch || analysis_found(analysis, "idle_nodes"))
        return;

    const char *node = straggling_node(analysis, launch);
    draft->needs_its_cpus = true;
    buffer_puts(&draft->message, "The slowest ranks");
    launch_name(analysis, launch, &draft->message);
    buffer_printf(&draft->message, " are all on %s. They compute", node);
    describe_excess(analysis, launch, draft);
    buffer_printf(&draft->advice,
                  "Run it again with --exclude=%s. If that is faster, tell your support team about "
                  "the node; if another node takes its place, those ranks have more work.",
                  node);
}

void check_imbalance(struct analysis *analysis, struct finding_draft *draft)
{
    const struct launch_row *launch = launches_worst(analysis, imbalance_loss_s, &draft->seconds);

    if (!launch || analysis_found(analysis, "idle_nodes"))
        return;

    const struct rank_row *slowest = slowest_rank(analysis, launch);
    draft->needs_its_cpus = true;
    if (slowest)
        buffer_printf(&draft->message, "Rank %lld", (long long)slowest->rank);
    else
        buffer_puts(&draft->message, "The slowest rank");
    launch_name(analysis, launch, &draft->message);
    buffer_puts(&draft->message, " computes");
    describe_excess(analysis, launch, draft);
    buffer_puts(&draft->advice,
                "Spread the work more evenly over the ranks. Turn on the program's load balancing, "
                "choose an --ntasks that divides the problem, or hand out work in small pieces.");
}
