/* Records the evidence of how a step ended: Slurm's signals, the ends of its tasks, and kills for
 * lack of memory. It goes into the step's slot and not through the ring, so it cannot be lost. */
#pragma once

#include "bpf/common/member.bpf.h"
#include "bpf/process/process.h"

#define CONTINUE_TO_TERMINATE_NS (2000ULL * NS_PER_MS)

static __always_inline bool may_end_step(int signal)
{
    return signal == SIGINT || signal == SIGKILL || signal == SIGTERM || signal == SIGCONT;
}

/* Slurm ends a step with SIGKILL, or with SIGCONT and then SIGTERM. It also passes on any signal
 * that a user asks for, which need not end anything. */
static __always_inline void note_slurm_signal(struct ending_marks *marks, int signal)
{
    __u64 now = bpf_ktime_get_ns();
    bool follows_continue = now - marks->continued_ns < CONTINUE_TO_TERMINATE_NS;

    if (signal == SIGCONT) {
        marks->continued_ns = now;
        return;
    }
    if (!marks->signalled_ns)
        marks->signalled_ns = now;
    if (signal == SIGINT) {
        marks->interrupted_ns = now;
    } else if (!marks->killed_ns && (signal == SIGKILL || follows_continue)) {
        marks->kill_signal = signal;
        marks->killed_ns = now;
    }
}

/* For the last thread of a process, whose own exit code is 0 if it ended while another crashed. */
static __always_inline void note_process_end(struct task_struct *task, bool is_task,
                                             struct ending_marks *marks, struct usage_event *event)
{
    struct signal_struct *group = BPF_CORE_READ(task, signal);

    event->wait_status = BPF_CORE_READ(group, group_exit_code) ?: BPF_CORE_READ(task, exit_code);
    event->out_of_memory = is_killed_for_memory(task);
    if (event->out_of_memory)
        marks->out_of_memory = true;
    if (is_task)
        marks->last_task_end_ns = bpf_ktime_get_ns();
}
