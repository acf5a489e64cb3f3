#include "daemon/collector/syscall_hooks/coverage.h"

#include <math.h>

#include "daemon/collector/part.h"
#include "lib/util/alloc.h"

struct coverage {
    /* The node's clock and running totals at the step's start. */
    int64_t start_ns, detached_ns, busiest_cpu_ns, missed_runs;
    struct words causes;
};

static struct coverage *coverage_of(const struct step *step)
{
    return LAYER_STATE(step, LAYER_SYSCALL_HOOKS);
}

void coverage_create(struct step *step)
{
    LAYER_STATE(step, LAYER_SYSCALL_HOOKS) = xcalloc(1, sizeof(struct coverage));
}

void coverage_start(const struct syscall_hooks *hooks, struct step *step)
{
    struct coverage *coverage = coverage_of(step);

    coverage->start_ns = (int64_t)ktime_now_ns();
    coverage->detached_ns = governor_detached_ns(hooks->governor, coverage->start_ns);
    coverage->busiest_cpu_ns = hooks->governor->busiest_cpu_ns;
    coverage->missed_runs = hooks_missed_runs(hooks);
}

void coverage_destroy(struct step *step)
{
    words_clear(&coverage_of(step)->causes);
    free(coverage_of(step));
}

void coverage_note_failure(const struct collector *collector, const struct error *failure)
{
    STEPS_FOR_EACH (step, collector, LAYER_SYSCALL_HOOKS)
        words_add(&coverage_of(step)->causes, failure->text);
}

/* A user learns that there is a neighbour, but nothing about it. */
static const char *cause_for(const struct step *step, uint32_t culprit_id)
{
    const struct step *culprit = step_find(step->collector, culprit_id);

    if (culprit && culprit->request.key.job_id == step->request.key.job_id)
        return "the job's own system calls used up the overhead budget";
    if (culprit_id)
        return "a neighbour's system calls used up the overhead budget: another profiled job";
    return "a neighbour's system calls used up the overhead budget: a process that is not traced";
}

/* A step that has no cause yet began while the hooks were already detached. */
void coverage_note_detached(const struct collector *collector, uint32_t culprit, bool just_detached)
{
    STEPS_FOR_EACH (step, collector, LAYER_SYSCALL_HOOKS)
        if (just_detached || coverage_of(step)->causes.count == 0)
            words_add(&coverage_of(step)->causes, cause_for(step, culprit));
}

void coverage_fill(const struct syscall_hooks *hooks, struct step *step, struct profile *part)
{
    const struct coverage *coverage = coverage_of(step);
    struct hook_quality *quality = &part->quality.hooks;
    int64_t now_ns = (int64_t)ktime_now_ns();
    int64_t detached_ns = governor_detached_ns(hooks->governor, now_ns) - coverage->detached_ns;
    int64_t calls = part->totals.counters.calls.syscalls;

    quality->call_overhead_ns = llround(hooks->bare_ns);
    quality->hooks_wanted_us = (now_ns - coverage->start_ns) / 1000 + 1;
    quality->hooks_attached_us =
        value_max(quality->hooks_wanted_us - (detached_ns + 999) / 1000, 0);
    if (detached_ns > 0)
        words_merge(&quality->coverage_causes, &coverage->causes);
    value_add(&part->quality.lost_events, hooks_missed_runs(hooks) - coverage->missed_runs);

    /* The busiest CPU may have been busy with a neighbour, so the step's own calls are a bound. */
    double cost_ns = (double)(hooks->governor->busiest_cpu_ns - coverage->busiest_cpu_ns);
    if (known(calls))
        cost_ns = fmin(cost_ns, (double)calls * hooks->traced_ns);
    part_add_overhead(part, step, cost_ns);
}
