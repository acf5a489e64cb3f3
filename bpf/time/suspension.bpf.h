/* The time for which Slurm has a step suspended.
 *
 * Slurm stops all of a step's threads at once, by a signal or by the cgroup freezer. The freezer
 * has no tracepoint on cgroup v1, and leaves a sleeping thread asleep, so each timer tick polls one
 * thread of each step. */
#pragma once

#include "bpf/time/state.bpf.h"

/* The collector keeps this list. */
__u32 timed_steps[STEP_SLOTS], timed_step_count;

__u64 suspension_polled_ns;

static __always_inline bool is_stopped(struct task_struct *task)
{
    return BPF_CORE_READ(task, __state) & TASK_IS_STOPPED;
}

/* The first thread that is seen is the one to poll, until it exits. */
static __always_inline void offer_for_polling(struct task_struct *task, const struct member *member)
{
    struct time_step *step = time_step_of(member->step);

    if (step && !step->polled_task)
        step->polled_task = (__u64)task;
}

static __always_inline void withdraw_from_polling(struct task_struct *task,
                                                  const struct member *member)
{
    struct time_step *step = time_step_of(member->step);

    if (step && step->polled_task == (__u64)task)
        step->polled_task = 0;
}

struct poll_round {
    __u64 now_ns, elapsed_ns;
};

static long poll_step(__u32 index, struct poll_round *round)
{
    struct time_step *step = time_step_of(timed_steps[opaque(index) % STEP_SLOTS]);
    struct task_struct *task = step ? (void *)step->polled_task : NULL;

    if (task && (is_frozen(task) || (step->is_stopped_by_root && is_stopped(task)))) {
        step->suspended_ns += round->elapsed_ns;
        step->last_suspended_ns = round->now_ns;
    }
    return 0;
}

/* Of the CPUs that tick together, only the first does this. */
static __always_inline void poll_for_suspension(__u64 now_ns, __u64 period_ns)
{
    __u64 before_ns = suspension_polled_ns;

    if (now_ns < before_ns + period_ns / 2 ||
        __sync_val_compare_and_swap(&suspension_polled_ns, before_ns, now_ns) != before_ns)
        return;
    bpf_loop(timed_step_count, poll_step, &(struct poll_round){now_ns, now_ns - before_ns}, 0);
}

/* Only a stop signal from a root process outside the job means that Slurm has suspended it. A job
 * that stops itself, or that a terminal stops, may have hung. */
static __always_inline void note_signal(int signal, struct task_struct *target)
{
    if (signal < SIGCONT || signal > SIGTSTP)
        return;

    struct task_struct *sender = bpf_get_current_task_btf();
    struct member *member = timed_member(target);
    struct time_step *step = member ? time_step_of(member->step) : NULL;

    if (step)
        step->is_stopped_by_root = signal != SIGCONT && sender->mm &&
                                   (__u32)bpf_get_current_uid_gid() == 0 && !timed_member(sender);
}
