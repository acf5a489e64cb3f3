#include "daemon/collector/io/pacing.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/collector/io/governor.h"
#include "daemon/collector/io/hooks.h"
#include "daemon/collector/io/state.h"
#include "daemon/collector/part.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

#define SHORTEST_WATCH_NS 20e6
#define LONGEST_WATCH_NS 50e6
#define LONGEST_PAUSE_NS 200e6
/* The watch for file I/O pauses this many times as long as it takes. */
#define WATCH_RATIO 200

static struct pacing {
    const struct governor_config *config;
    void (*on_tick)(void);
    struct event *timer;
    struct governor *governor;
    struct cpu_meter *meters; /* as last read */
    struct file_signs signs;  /* likewise */
    bool has_signs;
    double watch_ns;
    int step_count;
    struct run_key last_job;
    int64_t detached_ns, detached_since_ns; /* the latter is 0 while the hooks are attached */
} pacing;

static int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static int64_t time_detached_ns(int64_t now)
{
    return pacing.detached_ns + (pacing.detached_since_ns ? now - pacing.detached_since_ns : 0);
}

static void charge_steps(const double *costs_ns)
{
    double busiest_ns = 0;

    for (int cpu = 0; cpu < hooks.cpu_count; cpu++)
        busiest_ns = fmax(busiest_ns, costs_ns[cpu]);
    IO_STEPS_FOR_EACH(step)
    step_io(step)->coverage.busiest_cpu_ns += busiest_ns;
}

static void read_meters(struct governor_news *news)
{
    double costs_ns[METERED_CPUS];

    for (int cpu = 0; cpu < hooks.cpu_count; cpu++) {
        struct cpu_meter now = hooks_meter(cpu), *last = &pacing.meters[cpu];

        costs_ns[cpu] = (double)(now.traced - last->traced) * hooks.traced_ns +
                        (double)(now.bystanders - last->bystanders) * hooks.bystander_ns;
        governor_spend(pacing.governor, cpu, llround(costs_ns[cpu]));
        news->traced_bytes += (int64_t)(now.file_bytes - last->file_bytes);
        *last = now;
    }
    charge_steps(costs_ns);
}

/* The sums fall when a thread ends or a file is closed. */
static int64_t rise(uint64_t now, uint64_t before)
{
    return now > before ? (int64_t)(now - before) : 0;
}

static void watch_files(struct governor_news *news)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct file_signs signs;
    struct error error;

    if (!governor_is_strained(pacing.governor) || hooks_find_signs(&signs, &error)) {
        pacing.has_signs = false;
        return;
    }
    news->traced_bytes += (int64_t)signs.moving_bytes;
    if (pacing.has_signs)
        news->suspected_bytes = value_max(rise(signs.storage_bytes, pacing.signs.storage_bytes),
                                          rise(signs.positions, pacing.signs.positions));
    pacing.signs = signs;
    pacing.has_signs = true;
    pacing.watch_ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

/* Says nothing of a neighbour but that there is one. */
static const char *cause_for(const struct step *step)
{
    uint32_t leader = pacing.meters[pacing.governor->drained_cpu].leader;
    const struct step *culprit = step_find(leader);

    if (culprit && culprit->request.key.job_id == step->request.key.job_id)
        return "the job's own system calls used up the overhead budget";
    if (leader)
        return "a neighbour's system calls used up the overhead budget: another profiled job";
    return "a neighbour's system calls used up the overhead budget: a process that is not traced";
}

static void obey_governor(void)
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
    IO_STEPS_FOR_EACH(step)
    {
        struct words *causes = &step_io(step)->coverage.causes;

        if (failed)
            words_add(causes, error.text);
        else if (was_attached || causes->count == 0)
            words_add(causes, cause_for(step));
    }
}

static double pause_ns(void)
{
    const struct governor *governor = pacing.governor;

    if (!governor_is_strained(governor))
        return fmin(fmax((double)governor_safe_pause_ns(governor), SHORTEST_WATCH_NS),
                    LONGEST_PAUSE_NS);
    return fmin(fmax(pacing.watch_ns * WATCH_RATIO, SHORTEST_WATCH_NS), LONGEST_WATCH_NS);
}

static void schedule(void)
{
    evtimer_add(pacing.timer, &(struct timeval){.tv_usec = lround(pause_ns() / 1000)});
}

static void decide(void)
{
    struct governor_news news = {0};

    IO_STEPS_FOR_EACH(step)
    news.exact |= step->request.exact != 0;
    read_meters(&news);
    watch_files(&news);
    governor_decide(pacing.governor, now_ns(), &news);
}

static void on_timer(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events, (void)context;
    decide();
    obey_governor();
    schedule();
    pacing.on_tick();
}

void pacing_start(const struct layer_context *context, void (*on_tick)(void))
{
    pacing = (struct pacing){
        .config = &context->config->governor,
        .on_tick = on_tick,
        .timer = allocated(evtimer_new(context->loop, on_timer, NULL)),
        .meters = xcalloc(hooks.cpu_count, sizeof *pacing.meters),
    };
}

void pacing_stop(void)
{
    event_free(pacing.timer);
    governor_destroy(pacing.governor);
    free(pacing.meters);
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
        pacing.meters[cpu] = hooks_meter(cpu);
}

int pacing_add_step(struct step *step, struct error *error)
{
    struct coverage *coverage = &step_io(step)->coverage;

    start_afresh_for(&step->request.key);
    decide();
    if (step->request.exact)
        governor_decide(pacing.governor, now_ns(), &(struct governor_news){.exact = true});
    governor_welcome(pacing.governor);
    if (pacing.governor->attached && hooks_attach(error))
        return -1;
    obey_governor();
    pacing.last_job = step->request.key;
    pacing.step_count++;
    coverage->start_ns = now_ns();
    coverage->detached_before_ns = time_detached_ns(coverage->start_ns);
    coverage->missed_before = hooks_missed_runs();
    coverage->busiest_cpu_ns = 0;
    schedule();
    return 0;
}

void pacing_remove_step(struct step *step)
{
    decide();
    words_clear(&step_io(step)->coverage.causes);
    if (--pacing.step_count > 0)
        return;
    evtimer_del(pacing.timer);
    hooks_detach();
}

void pacing_describe(struct step *step, struct profile *part)
{
    const struct coverage *coverage = &step_io(step)->coverage;
    struct hook_quality *quality = &part->quality.hooks;
    int64_t now = now_ns(), wanted_ns = now - coverage->start_ns;
    int64_t detached_ns = time_detached_ns(now) - coverage->detached_before_ns;
    int64_t calls = part->totals.counters.calls.syscalls;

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
    decide();
    obey_governor();
}
