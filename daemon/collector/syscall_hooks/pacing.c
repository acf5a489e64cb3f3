#include "daemon/collector/syscall_hooks/pacing.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/collector/alarm.h"
#include "daemon/collector/part.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "daemon/collector/syscall_hooks/policy.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* A step's account. */
struct coverage {
    int64_t start_ns;
    int64_t detached_before_ns; /* the node's total at the start */
    int64_t missed_before;
    double busiest_cpu_ns; /* what the hooks have cost the busiest CPU since then */
    struct words causes;
};

static struct pacing {
    struct collector *collector;
    const struct governor_config *config;
    void (*on_alarm)(struct collector *collector);
    struct alarm *alarm;
    struct governor *governor;
    struct cpu_meter *meters; /* as last read */
    int step_count;
    struct run_key last_job;
    int64_t detached_ns, detached_since_ns; /* the latter is 0 while the hooks are attached */
} pacing;

static struct coverage *coverage_of(const struct step *step)
{
    return LAYER_STATE(step, LAYER_SYSCALL_HOOKS);
}

static int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static int64_t time_detached_ns(int64_t now)
{
    return pacing.detached_ns + (pacing.detached_since_ns ? now - pacing.detached_since_ns : 0);
}

static void read_meters(struct governor_news *news)
{
    int64_t busiest_ns = 0;

    for (int cpu = 0; cpu < hooks.cpu_count; cpu++) {
        struct cpu_meter now = *hooks_meter(cpu), *last = &pacing.meters[cpu];
        int64_t cost_ns = (int64_t)(now.spent_ns - last->spent_ns + now.hints_ns - last->hints_ns);

        governor_spend(pacing.governor, cpu, cost_ns);
        busiest_ns = value_max(busiest_ns, cost_ns);
        news->traced_bytes += (int64_t)(now.file_bytes - last->file_bytes);
        *last = now;
    }
    STEPS_FOR_EACH (step, pacing.collector, LAYER_SYSCALL_HOOKS)
        coverage_of(step)->busiest_cpu_ns += (double)busiest_ns;
}

static int64_t take_hint(volatile struct io_hint *hint)
{
    return (int64_t)__atomic_exchange_n(&hint->bytes, 0, __ATOMIC_RELAXED);
}

/* Says nothing of a neighbour but that there is one. */
static const char *cause_for(const struct step *step)
{
    uint32_t leader = pacing.meters[pacing.governor->drained_cpu].leader;
    const struct step *culprit = step_find(pacing.collector, leader);

    if (culprit && culprit->request.key.job_id == step->request.key.job_id)
        return "the job's own system calls used up the overhead budget";
    if (leader)
        return "a neighbour's system calls used up the overhead budget: another profiled job";
    return "a neighbour's system calls used up the overhead budget: a process that is not traced";
}

static void place_hooks(void)
{
    bool was_attached = hooks_are_attached();
    struct error error;
    bool failed = pacing.governor->attached && hooks_attach(&error);

    if (!pacing.governor->attached)
        hooks_detach();
    if (hooks_are_attached()) {
        pacing.detached_ns = time_detached_ns(now_ns());
        pacing.detached_since_ns = 0;
        return;
    }
    if (!pacing.detached_since_ns)
        pacing.detached_since_ns = now_ns();
    STEPS_FOR_EACH (step, pacing.collector, LAYER_SYSCALL_HOOKS) {
        struct words *causes = &coverage_of(step)->causes;

        if (failed)
            words_add(causes, error.text);
        else if (was_attached || causes->count == 0)
            words_add(causes, cause_for(step));
    }
}

static bool is_any_step_exact(void)
{
    STEPS_FOR_EACH (step, pacing.collector, LAYER_SYSCALL_HOOKS)
        if (step->request.exact)
            return true;
    return false;
}

static void set_hint_alarms(const struct governor_alarms *alarms)
{
    volatile struct io_hints *hints = hooks_hints();
    struct error error;

    hints->moving.alarm_bytes = alarms->traced_bytes;
    hints->suspected.alarm_bytes = alarms->suspected_bytes;
    hints->wanted = alarms->traced_bytes < INT64_MAX;
    if (hints->wanted && hooks_start_hints(&error)) {
        STEPS_FOR_EACH (step, pacing.collector, LAYER_SYSCALL_HOOKS)
            words_add(&coverage_of(step)->causes, error.text);
    }
    /* It stays through a trial, which will likely be brief. */
    if (!hints->wanted && !(pacing.governor->attached && pacing.governor->on_trial))
        hooks_stop_hints();
}

static void obey_governor(void)
{
    struct governor_alarms alarms = governor_alarms(pacing.governor);
    bool is_limited = alarms.spent_ns < INT64_MAX && !is_any_step_exact();

    for (int cpu = 0; cpu < hooks.cpu_count; cpu++)
        hooks_meter(cpu)->alarm_ns =
            is_limited ? pacing.meters[cpu].spent_ns + alarms.spent_ns : NO_ALARM;
    hooks_hints()->wanted = false;
    place_hooks();
    set_hint_alarms(&alarms);
    alarm_set_timer(pacing.alarm, alarms.pause_ns);
}

static void decide(bool exact)
{
    struct governor_news news = {
        .exact = exact,
        .traced_bytes = take_hint(&hooks_hints()->moving),
        .suspected_bytes = take_hint(&hooks_hints()->suspected),
        .bytes_under_way = hooks_bytes_under_way,
    };

    read_meters(&news);
    governor_decide(pacing.governor, now_ns(), &news);
}

static void catch_up_and_tell(void *collector)
{
    pacing_catch_up();
    pacing.on_alarm(collector);
}

int pacing_start(struct collector *collector, void (*on_alarm)(struct collector *collector),
                 struct error *error)
{
    struct alarm *alarm =
        alarm_create(collector->loop, hooks_alarms(), catch_up_and_tell, collector, error);

    if (!alarm)
        return -1;
    pacing = (struct pacing){
        .collector = collector,
        .config = &collector->config->governor,
        .on_alarm = on_alarm,
        .alarm = alarm,
        .meters = xcalloc(hooks.cpu_count, sizeof *pacing.meters),
    };
    return 0;
}

void pacing_stop(void)
{
    alarm_destroy(pacing.alarm);
    governor_destroy(pacing.governor);
    free(pacing.meters);
    pacing = (struct pacing){0};
}

/* A job that has the node to itself does not inherit the debts of the one before. */
static void start_afresh_for(const struct run_key *job)
{
    if (pacing.governor && (pacing.step_count > 0 || pacing.last_job.job_id == job->job_id))
        return;
    governor_destroy(pacing.governor);
    pacing.governor = governor_create(hooks.cpu_count, pacing.config->budget_percent / 100,
                                      llround(fmax(pacing.config->burst_s, 1e-3) * 1e9), now_ns());
    for (int cpu = 0; cpu < hooks.cpu_count; cpu++)
        pacing.meters[cpu] = *hooks_meter(cpu);
}

int pacing_add_step(struct step *step, struct error *error)
{
    struct coverage *coverage = LAYER_STATE(step, LAYER_SYSCALL_HOOKS) =
        xcalloc(1, sizeof *coverage);

    start_afresh_for(&step->request.key);
    decide(is_any_step_exact());
    if (step->request.exact)
        governor_decide(pacing.governor, now_ns(), &(struct governor_news){.exact = true});
    governor_welcome(pacing.governor);
    if (pacing.governor->attached && hooks_attach(error)) {
        free(coverage);
        return -1;
    }
    obey_governor();
    pacing.last_job = step->request.key;
    pacing.step_count++;
    coverage->start_ns = now_ns();
    coverage->detached_before_ns = time_detached_ns(coverage->start_ns);
    coverage->missed_before = hooks_missed_runs();
    coverage->busiest_cpu_ns = 0;
    return 0;
}

void pacing_remove_step(struct step *step)
{
    decide(step->request.exact || is_any_step_exact());
    words_clear(&coverage_of(step)->causes);
    free(coverage_of(step));
    if (--pacing.step_count > 0)
        return;
    alarm_set_timer(pacing.alarm, INT64_MAX);
    hooks_stop_hints();
    hooks_detach();
}

void pacing_describe(struct step *step, struct profile *part)
{
    const struct coverage *coverage = coverage_of(step);
    struct hook_quality *quality = &part->quality.hooks;
    int64_t now = now_ns(), wanted_ns = now - coverage->start_ns;
    int64_t detached_ns = time_detached_ns(now) - coverage->detached_before_ns;
    int64_t calls = part->totals.counters.calls.syscalls;

    quality->call_overhead_ns = llround(hooks.bare_ns);
    quality->hooks_wanted_us = wanted_ns / 1000 + 1;
    quality->hooks_attached_us =
        value_max(quality->hooks_wanted_us - (detached_ns + 999) / 1000, 0);
    if (detached_ns > 0)
        words_merge(&quality->coverage_causes, &coverage->causes);
    value_add(&part->quality.lost_events, hooks_missed_runs() - coverage->missed_before);

    /* The busiest CPU may have been busy with a neighbour, so the step's own calls are a bound. */
    double cost_ns = coverage->busiest_cpu_ns;
    if (known(calls))
        cost_ns = fmin(cost_ns, (double)calls * hooks.traced_ns);
    part_add_overhead(part, step, cost_ns);
}

void pacing_catch_up(void)
{
    if (pacing.step_count == 0)
        return;
    decide(is_any_step_exact());
    obey_governor();
}
