/* The pair of hooks on every system call, as an internal layer that the io and syscalls layers
 * need. This file joins the hooks to their governor and its policy. */
#include <math.h>

#include "daemon/collector/syscall_hooks/coverage.h"
#include "io.skel.h"

/* The bytes of the file transfers that traced threads are in now; 0 if the scan fails. */
static int64_t bytes_under_way(void *context)
{
    struct io_bpf *bpf = context;
    struct buffer nothing = {0};
    struct error ignored;

    bpf->bss->found_bytes = 0;
    iterator_run(bpf->links.io_find_transfers, &nothing, &ignored);
    buffer_free(&nothing);
    return (int64_t)bpf->bss->found_bytes;
}

static int64_t take_hint(struct io_hint *hint)
{
    return (int64_t)__atomic_exchange_n(&hint->bytes, 0, __ATOMIC_RELAXED);
}

static struct next_decision decide(void *self, struct budget *budget,
                                   const struct decision_input *input)
{
    struct syscall_hooks *hooks = self;
    struct io_bpf__bss *shared = hooks->bpf->bss;
    struct recent_io io = {take_hint(&shared->hints.moving), take_hint(&shared->hints.suspected),
                           bytes_under_way, hooks->bpf};

    for (int cpu = 0; cpu < budget->cpu_count; cpu++) {
        struct cpu_meter meter = shared->meters[cpu];

        io.traced_bytes += (int64_t)(meter.file_bytes - hooks->last_read[cpu].file_bytes);
        hooks->last_read[cpu] = (struct cpu_reading){meter.file_bytes, meter.leader};
    }
    if (input->new_budget)
        syscall_policy_init(&hooks->policy, budget);
    syscall_policy_decide(&hooks->policy, &io, input->exact);
    if (input->new_step)
        syscall_policy_admit_step(&hooks->policy);
    shared->hints.wanted = false;
    return syscall_policy_next(&hooks->policy);
}

static void detach_hint_sampler(struct io_bpf *bpf)
{
    bpf_link__destroy(bpf->links.io_sample_hints);
    bpf->links.io_sample_hints = NULL;
}

/* Hints are sampled while the policy would act on them. The program that samples them also stays
 * attached through a trial, since that will likely be brief. */
static void update_hints(struct syscall_hooks *hooks)
{
    struct hint_limits limits = syscall_policy_hint_limits(&hooks->policy);
    struct io_bpf *bpf = hooks->bpf;
    volatile struct io_hints *hints = &bpf->bss->hints;
    struct error error;

    hints->moving.alarm_bytes = limits.traced_bytes;
    hints->suspected.alarm_bytes = limits.suspected_bytes;
    hints->wanted = limits.traced_bytes != NEVER;
    if (!hints->wanted) {
        if (!hooks->policy.budget->allows_hooks || !hooks->policy.on_trial)
            detach_hint_sampler(bpf);
    } else if (!bpf->links.io_sample_hints &&
               !(bpf->links.io_sample_hints = bpf_program__attach(bpf->progs.io_sample_hints))) {
        error_errno(&error, "cannot watch for file I/O");
        coverage_note_failure(hooks->collector, &error);
    }
}

static void after_decision(void *self, bool just_detached, const struct error *failure)
{
    struct syscall_hooks *hooks = self;

    if (failure)
        coverage_note_failure(hooks->collector, failure);
    else if (!governor_is_attached(hooks->governor))
        coverage_note_detached(hooks->collector, hooks->last_read[hooks->policy.drained_cpu].leader,
                               just_detached);
    update_hints(hooks);
}

static void after_alarm(void *self)
{
    struct syscall_hooks *hooks = self;

    if (hooks->on_alarm)
        hooks->on_alarm(hooks->collector);
}

static int load(void *self, struct collector *collector, struct error *error)
{
    struct syscall_hooks *hooks = self;

    hooks->collector = collector;
    if (hooks_load(hooks, error))
        return -1;

    struct io_bpf *bpf = hooks->bpf;
    struct governed_hooks governed = {
        .name = "syscall",
        .layer = LAYER_SYSCALL_HOOKS,
        .budget_percent = collector->config->governor.budget_percent,
        .burst_s = fmax(collector->config->governor.burst_s, 1e-3),
        /* The exit hook comes first: it counts bytes even without its partner. */
        .programs = {bpf->progs.io_exit, bpf->progs.io_enter},
        .alarms = bpf->maps.alarms,
        .state = &bpf->bss->hook_state,
        .first_meter = &bpf->bss->meters[0].hooks,
        .meter_stride = sizeof *bpf->bss->meters,
        .context = hooks,
        .decide = decide,
        .after_decision = after_decision,
        .after_alarm = after_alarm,
    };
    hooks->governor = governor_create(collector, &governed, error);
    return hooks->governor ? hooks_calibrate(hooks, error) : -1;
}

static void unload(void *self)
{
    struct syscall_hooks *hooks = self;

    governor_destroy(hooks->governor);
    io_bpf__destroy(hooks->bpf);
    *hooks = (struct syscall_hooks){0};
}

static void step_end(void *self, struct step *step)
{
    struct syscall_hooks *hooks = self;

    governor_remove_step(hooks->governor);
    if (hooks->governor->step_count == 0)
        detach_hint_sampler(hooks->bpf);
    coverage_destroy(step);
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct syscall_hooks *hooks = self;

    coverage_create(step);
    if (governor_add_step(hooks->governor, step, error) < 0) {
        step->layers &= ~LAYER_SYSCALL_HOOKS; /* or it would still hold the hooks, if exact */
        step_end(self, step);
        return -1;
    }
    coverage_start(hooks, step);
    return 0;
}

static void collect(void *self, struct collector *collector)
{
    struct syscall_hooks *hooks = self;

    (void)collector;
    governor_update(hooks->governor);
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    (void)kind;
    coverage_fill(self, step, part);
}

const struct layer_ops syscall_hooks_layer = {
    .size = sizeof(struct syscall_hooks),
    .needs_members = true,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .step_end = step_end,
    .collect = collect,
    .fill = fill,
};
