#include "daemon/collector/time/scheduler_hooks.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/time/time.h"
#include "daemon/collector/alarm.h"
#include "daemon/collector/budget/call_cost.h"
#include "daemon/collector/time/scheduler_policy.h"
#include "lib/util/clock.h"
#include "time.skel.h"

enum {
    /* A hook that does nothing takes about this part of a system call that does nothing. */
    HOOKS_PER_CALL = 4,
    SHORTEST_WAIT_NS = 100000000,
};

static struct {
    struct collector *collector;
    struct time_bpf *bpf;
    struct alarm *alarm;
    struct switch_budget budget;
    uint64_t counted_ns[METERED_CPUS];
    uint64_t hook_entry_ns;
    uint32_t last_job_id;
    bool were_held, scheduler_counts_waits;
} switches;

void switches_calibrate(void)
{
    switches.hook_entry_ns = llround(call_cost_ns() / HOOKS_PER_CALL);
}

void switches_prepare(struct time_bpf *bpf)
{
    switches.bpf = bpf;
    switches.scheduler_counts_waits = access("/proc/self/schedstat", F_OK) == 0;
    bpf->rodata->hook_entry_ns = switches.hook_entry_ns;
    bpf_program__set_autoattach(bpf->progs.time_block, false);
    bpf_program__set_autoattach(bpf->progs.time_wake, false);
}

static void drop_links(void)
{
    struct time_bpf *bpf = switches.bpf;

    bpf->bss->hooks_detached_ns = bpf->bss->hooks_detached_ns ?: ktime_now_ns();
    bpf_link__destroy(bpf->links.time_block);
    bpf_link__destroy(bpf->links.time_wake);
    bpf->links.time_block = bpf->links.time_wake = NULL;
}

/* A failure costs only accuracy: off-CPU sampling goes on. */
static void attach(void)
{
    struct time_bpf *bpf = switches.bpf;

    if (bpf->links.time_block)
        return;
    bpf->links.time_wake = bpf_program__attach(bpf->progs.time_wake);
    if (bpf->links.time_wake)
        bpf->links.time_block = bpf_program__attach(bpf->progs.time_block);
    if (bpf->links.time_block)
        bpf->bss->hooks_detached_ns = 0;
    else
        drop_links();
}

static void detach(void)
{
    struct buffer nothing = {0};
    struct error error;

    if (!switches.bpf->links.time_block)
        return;
    drop_links();
    if (iterator_run(switches.bpf->links.time_unhook, &nothing, &error) < 0)
        STEPS_FOR_EACH (step, switches.collector, LAYER_TIME)
            step_blind_spot(step, "Some waits are wrongly counted: %s.", error.text);
    buffer_free(&nothing);
}

/* Without the scheduler's count, only the hooks can tell sleep from waiting for a CPU. */
static bool hooks_are_held(void)
{
    STEPS_FOR_EACH (step, switches.collector, LAYER_TIME)
        if (step->request.exact && !step->ending)
            return true;
    return !switches.scheduler_counts_waits;
}

/* What is spent while the hooks are held is not held against the steps that come after. */
static void settle(bool held)
{
    struct time_meter *meters = switches.bpf->bss->time_meters;
    struct switch_budget *budget = &switches.budget;
    int64_t spent_ns[METERED_CPUS];

    for (int cpu = 0; cpu < budget->cpu_count; cpu++) {
        uint64_t total_ns = meters[cpu].hooks_ns;

        spent_ns[cpu] = held ? 0 : (int64_t)(total_ns - switches.counted_ns[cpu]);
        switches.counted_ns[cpu] = total_ns;
    }
    switch_budget_settle(budget, spent_ns, clock_read_ns(CLOCK_MONOTONIC));
}

static void set_alarms(bool wanted)
{
    for (int cpu = 0; cpu < switches.budget.cpu_count; cpu++)
        switches.bpf->bss->time_meters[cpu].alarm_ns =
            wanted ? switches.counted_ns[cpu] + switches.budget.levels_ns[cpu] : NO_ALARM;
}

void switches_review(void)
{
    bool held = hooks_are_held();

    settle(switches.were_held);
    switches.were_held = held;
    set_alarms(switches.budget.allows_hooks && !held);
    if (switches.budget.allows_hooks || held) {
        attach();
        return;
    }
    detach();
    alarm_set_timer(switches.alarm, MAX(switch_budget_wait_ns(&switches.budget), SHORTEST_WAIT_NS));
}

/* A job that has the node to itself does not inherit the debts of the one before. */
static void start_afresh_for(uint32_t job_id, const struct governor_config *config)
{
    if (switches.budget.cpu_count && job_id == switches.last_job_id)
        return;
    switches.last_job_id = job_id;
    settle(true);
    switch_budget_init(&switches.budget, MIN(libbpf_num_possible_cpus(), METERED_CPUS),
                       config->scheduler_budget_percent / 100,
                       llround(fmin(config->scheduler_burst_s, INT32_MAX) * NS_PER_S),
                       clock_read_ns(CLOCK_MONOTONIC));
}

static void on_alarm(void *unused)
{
    (void)unused;
    switches_review();
}

int switches_start(struct collector *collector, uint32_t job_id, struct error *error)
{
    drop_links();
    switches.collector = collector;
    switches.alarm =
        alarm_create(collector->loop, switches.bpf->maps.alarms, on_alarm, NULL, error);
    if (!switches.alarm)
        return -1;
    start_afresh_for(job_id, &collector->config->governor);
    return 0;
}

void switches_stop(void)
{
    if (!switches.alarm)
        return;
    drop_links();
    alarm_destroy(switches.alarm);
    switches.alarm = NULL;
}
