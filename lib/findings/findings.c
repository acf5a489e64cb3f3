/* Runs the rules, and keeps what cost enough. */
#include "lib/findings/findings.h"

#include <stdio.h>
#include <string.h>

#include "lib/findings/cpu_use.h"
#include "lib/findings/rules.h"
#include "lib/util/alloc.h"
#include "lib/util/spelling.h"

struct rule {
    const char *id;
    enum basis basis;
    void (*check)(struct analysis *analysis, struct finding_draft *draft);
};

#define AS_RULE(id, basis) {#id, BASIS_##basis, check_##id},
static const struct rule rules[] = {RULES(AS_RULE)};

static bool is_disabled(const struct findings_config *config, const char *id)
{
    for (const char *word = config->disabled; *word; word += strspn(word, ", ")) {
        size_t length = strcspn(word, ", ");

        if (length == strlen(id) && strncmp(word, id, length) == 0)
            return true;
        word += length;
    }
    return false;
}

const char *findings_nearest_rule(const char *typed)
{
    const char *nearest = rules[0].id;

    for (size_t i = 1; i < ARRAY_SIZE(rules); i++)
        if (spelling_distance(typed, rules[i].id) < spelling_distance(typed, nearest))
            nearest = rules[i].id;
    return nearest;
}

int findings_check_config(const struct findings_config *config, struct error *error)
{
    char list[sizeof config->disabled], *rest;

    snprintf(list, sizeof list, "%s", config->disabled);
    for (char *id = strtok_r(list, ", ", &rest); id; id = strtok_r(NULL, ", ", &rest))
        if (strcmp(id, findings_nearest_rule(id)) != 0)
            return error_set(error, "[findings] disabled names no rule '%s'; the nearest is '%s'",
                             id, findings_nearest_rule(id));
    return 0;
}

static bool cost_enough(const struct analysis *analysis, const struct rule *rule, double seconds)
{
    const struct findings_config *config = analysis->config;
    double least_s =
        rule->basis == BASIS_SAMPLED ? config->min_sampled_seconds : config->min_lost_seconds;

    return isnan(seconds) ||
           (seconds > 0 &&
            seconds >= fmax(least_s, analysis->wall_s * analysis_unhindered(analysis) *
                                         config->min_lost_percent / 100));
}

static const char *severity_of(const struct analysis *analysis, double seconds)
{
    if (isnan(seconds))
        return "info";
    return reaches_percent(seconds, analysis->wall_s, analysis->config->critical_percent)
               ? "critical"
               : "warning";
}

static void apply(const struct rule *rule, struct analysis *analysis, struct profile *profile)
{
    struct finding_draft draft = {.seconds = NAN, .core_seconds = NAN};

    record_init(evidence_columns, &draft.evidence);
    rule->check(analysis, &draft);

    double seconds = isnan(draft.seconds) ? NAN : fmin(draft.seconds, analysis->unexplained_s);
    /* What a rule calls critical, such as a deadlock, is so however small a part of the run. */
    if (draft.message.length &&
        (cost_enough(analysis, rule, seconds) || text_equal(draft.severity, "critical"))) {
        struct finding_row *finding =
            profile_findings(profile, &(struct finding_row){.id = rule->id});

        finding->row.lower_bound = draft.lower_bound;
        finding->seconds_lost = round(seconds * 1000) / 1000;
        finding->core_seconds_freed = round(draft.core_seconds * 1000) / 1000;
        words_merge(&finding->options, &draft.options);
        text_set(&finding->severity,
                 draft.severity ? draft.severity : severity_of(analysis, seconds));
        text_set(&finding->message, draft.message.data);
        text_set(&finding->advice, draft.advice.data);
        record_copy(evidence_columns, &finding->evidence, &draft.evidence);
        analysis->needs_its_cpus |= draft.needs_its_cpus;
        analysis->unexplained_s -= fmax(seconds, 0);
    }
    buffer_free(&draft.message);
    buffer_free(&draft.advice);
    words_clear(&draft.options);
    free(draft.peer);
}

/* Idle cores rank beside lost time: half of the cores for the whole run, like half of the run. */
static void weigh_idle_cores(const struct analysis *analysis, struct profile *profile)
{
    double cores = (double)job_cores(&profile->job) *
                   fmax(1, (double)profile->job.allocated_nodes / (double)profile->job.node_count);

    TABLE_FOR_EACH (struct finding_row, finding, &profile->findings) {
        double idle_s =
            finding->core_seconds_freed / cores * analysis->unexplained_s / analysis->wall_s;

        finding->idle_s = round(idle_s * 1000) / 1000;
    }
}

void findings_evaluate(struct profile *profile, const struct findings_config *config,
                       const struct findings_context *context)
{
    struct analysis analysis;

    table_clear(&profile->findings);
    analysis_init(&analysis, profile, config, context);
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (!is_disabled(config, rules[i].id))
            apply(&rules[i], &analysis, profile);
    weigh_idle_cores(&analysis, profile);
    verdict_add(&analysis, profile);
    analysis_free(&analysis);
    table_sort(&profile->findings);
}
