/* A rule that set old tables against new totals would get wrong figures, and one that saw only the
 * checkpoint could report what is no longer so. So a finding is taken from the checkpoint, where
 * all figures are of one moment, and is kept if the rule still fires on the new totals. */
#include "lib/findings/running.h"

#include "lib/findings/rules.h"
#include "lib/findings/stall.h"
#include "lib/util/alloc.h"

/* These need only what a pulse holds. */
static const char *const current_rules[] = {"stall", "out_of_memory", "memory_near_limit",
                                            "gpu_not_measured"};

static bool is_current(const struct finding_row *finding)
{
    for (size_t i = 0; i < ARRAY_SIZE(current_rules); i++)
        if (text_equal(finding->id, current_rules[i]))
            return true;
    return false;
}

static void take_from_checkpoint(struct profile *profile, struct finding_row *finding,
                                 const struct profile *checkpoint)
{
    const struct finding_row *then = checkpoint && !findings_is_verdict(finding->id)
                                         ? table_find(&checkpoint->findings, finding)
                                         : NULL;

    table_remove(&profile->findings, finding);
    if (!then)
        return;
    finding = table_insert(&profile->findings, table_copy_row(&profile->findings, then));
    if (checkpoint->job.updated_us < profile->job.updated_us)
        finding->as_of_us = checkpoint->job.updated_us;
}

/* A checkpoint's findings may have claimed the first part of a stall that it could not see yet. */
static void limit_costs(struct profile *profile, double wall_s)
{
    const struct finding_row *stall =
        table_find(&profile->findings, &(struct finding_row){.id = "stall"});
    double left_s = wall_s - (stall ? stall->seconds_lost : 0);

    TABLE_FOR_EACH (struct finding_row, finding, &profile->findings) {
        if (finding == stall || isnan(finding->seconds_lost))
            continue;
        finding->seconds_lost = fmin(finding->seconds_lost, round(fmax(left_s, 0) * 1000) / 1000);
        left_s -= finding->seconds_lost;
    }
}

void findings_evaluate_running(struct profile *profile, const struct profile *checkpoint,
                               const struct findings_config *config,
                               const struct findings_context *context)
{
    struct analysis analysis;

    findings_evaluate(profile, config, context);

    size_t count = table_count(&profile->findings);
    void **findings = table_sorted(&profile->findings, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        struct finding_row *finding = findings[i];

        if (!is_current(finding))
            take_from_checkpoint(profile, finding, checkpoint);
        else if (text_equal(finding->id, "stall"))
            finding->ongoing = stall_lasts(&profile->progress, &profile->job, config);
    }
    free(findings);

    analysis_init(&analysis, profile, config, context);
    limit_costs(profile, analysis.wall_s);
    verdict_add(&analysis, profile);
    analysis_free(&analysis);
    table_sort(&profile->findings);
}
