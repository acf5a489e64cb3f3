#include "lib/findings/allocation.h"

bool allocation_can_be_judged(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    return known(profile->job.id) && analysis->wall_s >= analysis->config->allocation_seconds &&
           profile->job.cpus > 0 && known(counters_cpu_us(&profile->totals.counters)) &&
           !analysis_uses_gpus(analysis) && !text_equal(profile->job.step, "batch") &&
           !text_equal(profile->job.step, "extern") && !text_equal(profile->state, "partial");
}

bool allocation_saw_whole_run(const struct profile *profile)
{
    return text_equal(profile->state, "complete") && profile->job.exit_code <= 0 &&
           profile->job.failed_steps <= 0 &&
           (!profile->job.outcome || text_equal(profile->job.outcome, "completed"));
}

void allocation_free_cores(const struct analysis *analysis, double cores,
                           struct finding_draft *draft)
{
    const struct job *job = &analysis->profile->job;

    draft->severity =
        job->exit_code > 0 && !text_equal(job->outcome, "timeout") ? "info" : "warning";
    draft->core_seconds = cores * analysis->wall_s;
}

double allocation_tasks(const struct job *job)
{
    if (job->step || job->own_allocation > 0)
        return (double)value_max(job->task_count, 1);
    return fmax(1, floor((double)job->cpus / (double)value_max(job->cpus_per_task, 1)));
}

void allocation_ask_for(struct finding_draft *draft, bool is_safe, const char *name, double value,
                        const char *unit)
{
    buffer_printf(&draft->advice, " --%s=%.0f%s", name, value, unit);
    if (is_safe)
        draft_offer(draft, "--%s=%.0f%s", name, value, unit);
}
