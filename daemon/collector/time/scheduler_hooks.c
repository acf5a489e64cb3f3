#include "daemon/collector/time/scheduler_hooks.h"

#include <unistd.h>

#include "bpf/time/time.h"
#include "daemon/collector/time/scheduler_policy.h"
#include "time.skel.h"

void scheduler_hooks_prepare(struct scheduler_hooks *hooks, struct collector *collector,
                             struct time_bpf *bpf, uint64_t entry_ns)
{
    *hooks = (struct scheduler_hooks){.collector = collector, .bpf = bpf};
    bpf->rodata->hook_entry_ns = entry_ns;
    bpf_program__set_autoattach(bpf->progs.time_block, false);
    bpf_program__set_autoattach(bpf->progs.time_wake, false);
}

static struct next_decision decide(void *context, struct budget *budget,
                                   const struct decision_input *input)
{
    (void)context, (void)input;
    return scheduler_policy_decide(budget);
}

/* The hooks will not see the wake-up of a thread that is blocked as they go, so an iterator ends
 * each such sleep and hands the thread over to off-CPU sampling. A failure to attach the hooks
 * costs only accuracy, since that sampling then goes on. */
static void after_decision(void *context, bool just_detached, const struct error *failure)
{
    struct scheduler_hooks *hooks = context;
    struct buffer nothing = {0};
    struct error error;

    (void)failure;
    if (just_detached && iterator_run(hooks->bpf->links.time_unhook, &nothing, &error) < 0)
        STEPS_FOR_EACH (step, hooks->collector, LAYER_TIME)
            step_blind_spot(step, "Some waits are wrongly counted: %s.", error.text);
    buffer_free(&nothing);
}

int scheduler_hooks_start(struct scheduler_hooks *hooks, struct error *error)
{
    const struct governor_config *config = &hooks->collector->config->governor;
    struct time_bpf *bpf = hooks->bpf;
    struct governed_hooks governed = {
        .name = "scheduler",
        .layer = LAYER_TIME,
        .budget_percent = config->scheduler_budget_percent,
        .burst_s = config->scheduler_burst_s,
        /* Without CONFIG_SCHED_INFO, only the hooks can tell sleep from waiting for a CPU. */
        .always_exact = access("/proc/self/schedstat", F_OK) != 0,
        .programs = {bpf->progs.time_wake, bpf->progs.time_block},
        .alarms = bpf->maps.alarms,
        .state = &bpf->bss->hook_state,
        .first_meter = &bpf->bss->time_meters[0].hooks,
        .meter_stride = sizeof *bpf->bss->time_meters,
        .context = hooks,
        .decide = decide,
        .after_decision = after_decision,
    };

    if (!hooks->governor)
        hooks->governor = governor_create(hooks->collector, &governed, error);
    return hooks->governor ? 0 : -1;
}
