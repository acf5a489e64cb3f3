/* The job's peak memory, without page cache, against what it asked for. */
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

#define HEADROOM 1.2

static double fullness(const struct node_row *node)
{
    int64_t peak = node->stats.step.peak_memory_bytes;

    return known(peak) && node->memory_bytes > 0 ? (double)peak / (double)node->memory_bytes : NAN;
}

static const struct node_row *fullest_node(const struct profile *profile)
{
    const struct node_row *fullest = NULL;

    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile))
        if (node->node && fullness(node) >= (fullest ? fullness(fullest) : 0))
            fullest = node;
    return fullest;
}

/* A node's own peak is only its largest step's, and steps may have run side by side. */
static double most_needed(const struct profile *profile, const struct node_row *node)
{
    return (double)value_max(node->stats.step.peak_memory_bytes, profile->job.memory_ceiling_bytes);
}

/* Rounded up to what one would type. */
static void append_option(double bytes, struct buffer *out)
{
    if (bytes > 0x1p32)
        buffer_printf(out, "--mem=%.0fG", ceil(bytes / 0x1p30));
    else
        buffer_printf(out, "--mem=%.0fM", 100 * fmax(1, ceil(bytes / 0x1p20 / 100)));
}

static void describe_peak(const struct profile *profile, const struct node_row *node,
                          struct suspicion *suspicion)
{
    suspicion->evidence.node = node->node;
    suspicion->evidence.bytes = node->stats.step.peak_memory_bytes;
    buffer_printf(&suspicion->message, "Memory peaked at %s on %s, %s of the %s requested.",
                  units_bytes((double)node->stats.step.peak_memory_bytes).text, node->node,
                  units_percent(fullness(node)).text, units_bytes((double)node->memory_bytes).text);
    if (most_needed(profile, node) > HEADROOM * (double)node->stats.step.peak_memory_bytes)
        buffer_printf(&suspicion->message, " Steps that ran together may have held up to %s.",
                      units_bytes(most_needed(profile, node)).text);
}

void check_out_of_memory(struct analysis *analysis, struct suspicion *suspicion)
{
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(analysis->profile)) {
        int64_t kills = node->stats.step.oom_kills;

        if (kills <= 0 || !node->node)
            continue;
        suspicion->severity = "critical";
        suspicion->evidence.node = node->node;
        suspicion->evidence.count = kills;
        suspicion->evidence.bytes = node->memory_bytes;
        buffer_printf(&suspicion->message, "The job ran out of memory on %s: %s process%s killed.",
                      node->node, units_count((double)kills).text, kills > 1 ? "es were" : " was");
        buffer_puts(&suspicion->advice, "Ask for more memory, with ");
        if (node->memory_bytes > 0)
            append_option(2 * (double)node->memory_bytes, &suspicion->advice);
        else
            buffer_puts(&suspicion->advice, "--mem");
        buffer_puts(&suspicion->advice, ". Or spread the ranks over more --nodes.");
        return;
    }
}

void check_memory_near_limit(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct node_row *node = fullest_node(analysis->profile);

    if (!node || analysis_found(analysis, "out_of_memory") ||
        fullness(node) * 100 < analysis->config->memory_high_percent)
        return;
    suspicion->severity = "warning";
    describe_peak(analysis->profile, node, suspicion);
    buffer_puts(&suspicion->advice, "Ask for ");
    append_option(HEADROOM * most_needed(analysis->profile, node), &suspicion->advice);
    buffer_puts(&suspicion->advice, ", or a slightly larger run may be killed.");
}

void check_memory_unused(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct profile *profile = analysis->profile;
    const struct findings_config *config = analysis->config;
    const struct node_row *node = fullest_node(profile);

    /* A job that is unfinished or failed may not have reached its peak. */
    if (!node || !known(profile->job.id) || !text_equal(profile->state, "complete") ||
        profile->job.exit_code > 0 || text_equal(profile->job.step, "batch") ||
        analysis_found(analysis, "out_of_memory") ||
        !(analysis->wall_s >= config->allocation_seconds) ||
        most_needed(profile, node) * 100 >=
            (double)node->memory_bytes * config->memory_low_percent ||
        (double)node->memory_bytes - most_needed(profile, node) <
            (double)config->memory_unused_bytes)
        return;
    describe_peak(analysis->profile, node, suspicion);
    buffer_puts(&suspicion->advice, "Ask for ");
    append_option(HEADROOM * most_needed(analysis->profile, node), &suspicion->advice);
    buffer_puts(&suspicion->advice, ": the job may start sooner, and others can use the rest.");
}
