/* The job's memory, without page cache, against what it asked for. At most one of these fires. */
#include "lib/findings/allocation.h"
#include "lib/findings/launch.h"
#include "lib/findings/memory_trend.h"
#include "lib/findings/rules.h"
#include "lib/util/alloc.h"

#define MIB 0x1p20
#define HEADROOM 1.2
/* Page cache for the files that a job streams. */
#define STREAMING_BYTES (256 * MIB)
/* Growth is a warning if it fills the memory within this many times its duration so far. */
#define FORESIGHT 10

/* Of what --mem limits. */
static double fullness(const struct node_row *node)
{
    const struct step_resources *used = &node->stats.step;

    if (!known(used->peak_memory_bytes) || node->memory_bytes <= 0)
        return NAN;
    return (double)or_zero(used->peak_memory_bytes - or_zero(used->huge_page_bytes)) /
           (double)node->memory_bytes;
}

static const struct node_row *fullest_node(const struct profile *profile)
{
    const struct node_row *fullest = NULL;

    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile))
        if (node->node && fullness(node) >= (fullest ? fullness(fullest) : 0))
            fullest = node;
    return fullest;
}

static struct memory_trend trend_of(const struct analysis *analysis, double least_s)
{
    return memory_trend_find(
        analysis->profile,
        (struct least_growth){(double)analysis->config->memory_growth_bytes, least_s});
}

/* Like a short trial of a longer run. */
static bool was_still_growing(const struct analysis *analysis)
{
    return trend_of(analysis, fmin(analysis->config->memory_growth_seconds, analysis->wall_s / 2))
        .node;
}

static bool is_per_cpu(const struct profile *profile, const struct node_row *node)
{
    return profile->job.memory_per_cpu > 0 && node->cpus > 0;
}

/* What the node gets once `bytes` is put as an option, rounded by ceil or floor to what one would
 * type. */
static double as_requested(const struct profile *profile, const struct node_row *node, double bytes,
                           double (*to_whole)(double))
{
    double shares = is_per_cpu(profile, node) ? (double)node->cpus : 1;
    double unit = bytes / shares > 4096 * MIB ? 1024 * MIB : 100 * MIB;

    return shares * unit * fmax(1, to_whole(bytes / shares / unit));
}

/* The most that a job can expect to be given there. */
static double most_offered(const struct node_row *node)
{
    int64_t total_bytes = node->stats.node_wide.total_bytes;

    return known(total_bytes) ? OFFERED_MEMORY_SHARE * (double)total_bytes : INFINITY;
}

/* Asks for that much on the node, in the way that the job did. NULL if the node is too small. */
static const char *offer(const struct profile *profile, const struct node_row *node, double bytes,
                         struct finding_draft *draft)
{
    bool per_cpu = is_per_cpu(profile, node);
    double total = as_requested(profile, node, bytes, ceil);
    double each = per_cpu ? total / (double)node->cpus : total;
    bool in_gib = each > 4096 * MIB;

    if (total > (double)node->memory_bytes && total > most_offered(node))
        return NULL;
    return draft_offer(draft, "--mem%s=%.0f%s", per_cpu ? "-per-cpu" : "",
                       each / MIB / (in_gib ? 1024 : 1), in_gib ? "G" : "M");
}

static void advise_more(const struct profile *profile, const struct node_row *node, double bytes,
                        const char *reason, struct finding_draft *draft)
{
    const char *option = offer(profile, node, bytes, draft);

    if (option)
        buffer_printf(&draft->advice, "Ask for %s%s", option, reason);
    else
        buffer_printf(&draft->advice,
                      "Use nodes with more memory, or spread the ranks over more --nodes%s",
                      reason);
}

static void describe_peak(const struct node_row *node, struct finding_draft *draft)
{
    const struct step_resources *used = &node->stats.step;

    draft->evidence.node = node->node;
    draft->evidence.bytes = used->peak_memory_bytes;
    buffer_printf(&draft->message, "Memory peaked at %s on %s, %s of the %s requested",
                  units_bytes(fullness(node) * (double)node->memory_bytes).text, node->node,
                  units_percent(fullness(node)).text, units_bytes((double)node->memory_bytes).text);
    if (used->huge_page_bytes > 0)
        buffer_printf(&draft->message, ", beside %s of huge pages",
                      units_bytes((double)used->huge_page_bytes).text);
    buffer_puts(&draft->message, ".");
}

/* More memory only puts the end off, so none is offered unless it lasts until the time limit. */
static void advise_on_growth(const struct analysis *analysis, const struct memory_trend *trend,
                             bool needs_more, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    double remaining_s =
        seconds_of_us(profile->job.time_limit_us) - (analysis->wall_s - trend->seconds_since);
    double bytes = fmax(trend->last_bytes + trend->bytes_per_s * remaining_s,
                        (double)trend->node->memory_bytes);
    const char *option =
        needs_more && remaining_s > 0 ? offer(profile, trend->node, HEADROOM * bytes, draft) : NULL;

    buffer_puts(&draft->advice, "find what the program keeps and never frees. ");
    capitalise(&draft->advice);
    if (option)
        buffer_printf(&draft->advice, "If it needs all that, %s lasts until the time limit.",
                      option);
    else
        buffer_printf(&draft->advice, "If it needs all that, allow %s for each minute of the run.",
                      units_bytes(60 * trend->bytes_per_s).text);
}

/* A killed run has no upper bound. This allows for each task to fill all that the killed one had
 * allocated, as far as the node has room: often only one of them needs that much. */
static double guess_after_kill(const struct profile *profile, const struct node_row *node)
{
    double given = (double)node->memory_bytes;
    double tasks = ceil((double)value_max(profile->job.task_count, 1) /
                        (double)value_max(profile->job.node_count, 1));
    double allocated = tasks * (double)or_zero(node->stats.step.oom_allocated_bytes);

    return fmax(2 * given,
                fmin(HEADROOM * allocated, as_requested(profile, node, most_offered(node), floor)));
}

static void advise_after_kill(const struct analysis *analysis, const struct node_row *node,
                              struct finding_draft *draft)
{
    struct memory_trend trend = trend_of(analysis, 0);
    int64_t job_peak = node->stats.step.job_peak_memory_bytes;

    if (known(job_peak) && 2 * job_peak < node->memory_bytes) {
        buffer_printf(&draft->message, " It held only %s of the %s requested.",
                      units_bytes((double)job_peak).text,
                      units_bytes((double)node->memory_bytes).text);
        buffer_puts(&draft->advice, "Look for a smaller --mem on one of its srun commands. If "
                                    "there is none, the node itself ran out: tell its staff.");
    } else if (trend.node && memory_trend_seconds_left(&trend) < trend.seconds) {
        buffer_printf(&draft->advice, "Its memory grows steadily, by %s a second: ",
                      units_bytes(trend.bytes_per_s).text);
        advise_on_growth(analysis, &trend, true, draft);
    } else if (node->memory_bytes > 0) {
        advise_more(analysis->profile, node, guess_after_kill(analysis->profile, node),
                    ". It may need more still: only a run that finishes shows its peak.", draft);
    } else {
        buffer_puts(&draft->advice, "Ask for more memory, with --mem.");
    }
}

void check_out_of_memory(struct analysis *analysis, struct finding_draft *draft)
{
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(analysis->profile)) {
        int64_t kills = node->stats.step.oom_kills;

        if (kills <= 0 || !node->node)
            continue;
        draft->severity = "critical";
        draft->evidence.node = node->node;
        draft->evidence.count = kills;
        draft->evidence.bytes = node->memory_bytes;
        buffer_printf(&draft->message, "The job ran out of memory on %s: %s process%s killed.",
                      node->node, units_count((double)kills).text, kills > 1 ? "es were" : " was");
        advise_after_kill(analysis, node, draft);
        return;
    }
}

void check_memory_growth(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    struct memory_trend trend = trend_of(analysis, analysis->config->memory_growth_seconds);

    if (!trend.node || trend.is_loading || analysis_found(analysis, "out_of_memory"))
        return;

    bool is_running = trend.is_running;
    double left_s = memory_trend_seconds_left(&trend);
    double full_at_s = analysis->wall_s - trend.seconds_since + left_s;
    bool time_ends_first = full_at_s > seconds_of_us(profile->job.time_limit_us);

    if (left_s <= FORESIGHT * trend.seconds && !time_ends_first)
        draft->severity = "warning";
    draft->evidence.node = trend.node->node;
    draft->evidence.bytes = (int64_t)fmin(trend.last_bytes, 0x1p62);
    buffer_printf(&draft->message, "Memory on %s %s steadily, by %s a second, to %s.",
                  trend.node->node, is_running ? "has grown" : "grew",
                  units_bytes(trend.bytes_per_s).text, units_bytes(trend.last_bytes).text);
    if (!isnan(left_s))
        buffer_printf(&draft->message, " At this rate it %s the %s limit %s into the run%s.",
                      is_running && !time_ends_first ? "will reach" : "would reach",
                      units_bytes((double)trend.node->memory_bytes).text,
                      units_seconds(full_at_s).text,
                      time_ends_first ? ", after the time limit" : "");
    advise_on_growth(analysis, &trend, is_running && draft->severity, draft);
}

void check_memory_near_limit(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct node_row *node = fullest_node(profile);

    if (!node || analysis_found(analysis, "out_of_memory") ||
        analysis_found(analysis, "memory_growth") ||
        fullness(node) * 100 < analysis->config->memory_high_percent)
        return;

    int64_t most = value_max(
        value_max(node->stats.step.peak_memory_bytes, node->stats.step.job_peak_memory_bytes),
        profile->job.memory_ceiling_bytes);

    draft->severity = "warning";
    describe_peak(node, draft);
    advise_more(profile, node, fmax(HEADROOM * (double)most, (double)node->memory_bytes + MIB),
                ", or a slightly larger run may be killed.", draft);
}

/* One step says nothing of what the others need, nor a failed run of what was to come. */
static bool is_whole_successful_job(const struct profile *profile)
{
    const struct job *job = &profile->job;
    bool is_whole = job->own_allocation > 0;

    TABLE_FOR_EACH (const struct step_row, step, &profile->steps)
        is_whole |= text_equal(step->step, "batch");
    return is_whole && job->allocated_nodes <= job->node_count && job->exit_code == 0 &&
           allocation_saw_whole_run(profile);
}

/* Fewer CPUs would take memory away a second time. */
static bool cpus_may_change(const struct profile *profile)
{
    static const char *const starts[] = {"--cpus-per-task", "--ntasks"};

    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings)
        for (size_t i = 0; i < finding->options.count; i++)
            for (size_t j = 0; j < ARRAY_SIZE(starts); j++)
                if (strncmp(finding->options.items[i], starts[j], strlen(starts[j])) == 0)
                    return true;
    return false;
}

/* The size of what the job read from its data files, with each byte counted once. */
static double data_read_once(const struct profile *profile)
{
    double bytes = 0;

    TABLE_FOR_EACH (const struct file_row, file, &profile->files) {
        int64_t read_bytes = or_zero(file->use.read_bytes);

        if (!file->content || text_equal(file->content, "data"))
            bytes +=
                (double)(file->row.other ? read_bytes : value_min(read_bytes, file->size_bytes));
    }
    return bytes;
}

/* The page cache that the job needs to run as fast as it did.
 *
 * Data enters the cache by being written, or read from storage. Whatever the job read beyond that
 * came from the cache: it was read again, read back, or left there by an earlier run. Which data
 * that was is not known, so room is kept for all of it. Without exact counts for files, reads from
 * pipes and devices count too, which errs on the safe side. */
static double cache_needed(const struct profile *profile, const struct node_row *node)
{
    const struct counters *counters = &node->counters;
    bool is_exact = known(counters->io.file_read_bytes) && !node->row.lower_bound;
    double read =
        (double)or_zero(is_exact ? counters->io.file_read_bytes : counters->usage.read_bytes);
    double written =
        (double)or_zero(is_exact ? counters->io.file_write_bytes : counters->usage.write_bytes);
    double cached = (double)or_zero(node->stats.step.page_cache_bytes);
    double read_from_cache = read - fmax(cached - written, 0);

    if (read_from_cache <= STREAMING_BYTES)
        return fmin(fmax(cached, read_from_cache), STREAMING_BYTES);
    return fmax(cached, is_exact ? fmin(read, data_read_once(profile)) : read);
}

/* With which the job is neither killed nor slowed. Resident memory includes mapped files.
 * The peak is an upper bound only together with the kernel's caches. */
static double enough_for(const struct profile *profile, const struct node_row *node)
{
    double peak = (double)node->stats.step.job_peak_memory_bytes;

    return HEADROOM * fmax(peak, (double)node->counters.usage.max_rss_bytes) +
           (double)or_zero(node->stats.step.kernel_cache_bytes) + cache_needed(profile, node);
}

/* What is enough for every node, as a request on `fullest`; NaN unless each has an upper bound. */
static double enough_for_all(const struct profile *profile, const struct node_row *fullest)
{
    double most = 0;

    TABLE_FOR_EACH (const struct node_row, node, &profile->nodes)
        if (!known(node->stats.step.job_peak_memory_bytes))
            return NAN;
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile)) {
        double scale = is_per_cpu(profile, node) ? (double)fullest->cpus / (double)node->cpus : 1;

        most = fmax(most, scale * enough_for(profile, node));
    }
    return most;
}

void check_memory_unused(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct findings_config *config = analysis->config;
    const struct node_row *node = fullest_node(profile);

    if (!node || !is_whole_successful_job(profile) || analysis_found(analysis, "out_of_memory") ||
        !(analysis->wall_s >= config->allocation_seconds) || was_still_growing(analysis) ||
        (is_per_cpu(profile, node) && cpus_may_change(profile)))
        return;

    double given = (double)node->memory_bytes, enough = enough_for_all(profile, node);
    double used = enough / HEADROOM;

    if (!(used * 100 < given * config->memory_low_percent) ||
        given - used < (double)config->memory_unused_bytes ||
        as_requested(profile, node, enough, ceil) >= given)
        return;
    describe_peak(node, draft);
    buffer_printf(&draft->advice,
                  "Ask for %s: the job may start sooner, and others can use the rest.",
                  offer(profile, node, enough, draft));
}
