/* The report of what a thread has done since its last. */
#pragma once

#include "bpf/time/off_cpu.bpf.h"

enum {
    LONGEST_TICK_NS = 10 * NS_PER_MS
};

/* A report is too large for a program's stack. Each program that makes one has its own buffer. */
enum report_occasion {
    REPORT_AT_SCAN,
    REPORT_AT_EXEC,
    REPORT_AT_EXIT,
    REPORT_OCCASIONS,
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, REPORT_OCCASIONS);
    __type(key, __u32);
    __type(value, struct thread_report);
} reports SEC(".maps");

/* A number that changes whenever the task blocks or wakes, and is odd while it is blocked. */
static __always_inline __u64 sleep_mark_of(struct task_struct *task)
{
    return 2 * task->nvcsw - (task->__state != 0);
}

/* Whether it may have been blocked since its last report while the hooks were detached. */
static __always_inline bool take_unhooked_sleep(struct task_struct *task, struct thread *thread)
{
    __u64 mark = sleep_mark_of(task);
    bool unseen = thread->was_unhooked && (mark != thread->sleep_mark || mark & 1);

    thread->sleep_mark = mark;
    thread->was_unhooked = thread->unhooked;
    return unseen;
}

/* `rest_ns` is all that has not been reported as anything. Returns the part of it that the
 * scheduler does not count as waiting for a CPU. It counts a wait only once that is over, so what
 * it has counted beyond `rest_ns` is kept for the next report. */
static __always_inline __s64 take_unhooked_time(struct task_struct *task, struct thread *thread,
                                                __s64 rest_ns)
{
    __s64 unhooked_ns = max_s64(rest_ns - (run_delay_ns(task) - thread->charged_delay_ns), 0);

    thread->charged_delay_ns += rest_ns - unhooked_ns;
    thread->unhooked_ns += unhooked_ns;
    return unhooked_ns;
}

/* Divides the thread's life so far. Its time on a CPU is the scheduler's count, and its time
 * blocked is what the hooks measured. The rest is waiting for a CPU, unless the thread may have
 * blocked while the hooks were detached: then the part that the scheduler does not count as such a
 * wait is reported as `unhooked_ns`, which the collector divides by the off-CPU samples. */
static __always_inline void take_times(struct task_struct *task, struct thread *thread,
                                       struct thread_report *report)
{
    struct thread_times *reported = &thread->reported, *gained = &report->gained;
    __u64 cpu_ns = task->se.sum_exec_runtime - thread->start_cpu_ns;
    __s64 now_ns = bpf_ktime_get_ns();
    __s64 rest_ns = now_ns - thread->start_ns - cpu_ns - thread->unhooked_ns;

    report->from_ns = thread->reported_ns;
    report->to_ns = thread->reported_ns = now_ns;
    for (int i = 0; i < BLOCKED_ACTIVITIES; i++) {
        __s64 blocked_ns = *(volatile __s64 *)&thread->blocked_ns[i];

        blocked_ns = max_s64(blocked_ns < 0 ? blocked_ns + now_ns : blocked_ns, 0);
        rest_ns -= blocked_ns;
        gained->blocked_ns[i] = take_increase(&reported->blocked_ns[i], blocked_ns);
    }
    for (int i = 0; i < ACTIVITIES; i++) {
        gained->samples[i] = take_increase(&reported->samples[i], thread->samples[i]);
        gained->burst_samples[i] =
            take_increase(&reported->burst_samples[i], thread->burst_samples[i]);
    }
    gained->burst_ns = take_increase(&reported->burst_ns, thread->burst_ns);
    if (take_unhooked_sleep(task, thread)) {
        report->unhooked_ns =
            take_unhooked_time(task, thread, max_s64(rest_ns - reported->cpu_wait_ns, 0));
        rest_ns -= report->unhooked_ns;
        take_off_cpu_samples(thread, &report->off_cpu_samples);
    } else if (!thread->ended) {
        thread->charged_delay_ns = run_delay_ns(task);
    } else {
        /* The scheduler has yet to count its last slice, which is all of a brief thread. */
        __s64 slice_ns = max_s64(rest_ns - (run_delay_ns(task) - thread->start_delay_ns), 0);

        slice_ns = slice_ns < LONGEST_TICK_NS ? slice_ns : LONGEST_TICK_NS;
        cpu_ns += slice_ns;
        rest_ns -= slice_ns;
    }
    gained->cpu_ns = take_increase(&reported->cpu_ns, cpu_ns);
    gained->cpu_wait_ns = take_increase(&reported->cpu_wait_ns, max_s64(rest_ns, 0));
}

static __always_inline struct thread_report *make_report(struct task_struct *task,
                                                         struct thread *thread,
                                                         const struct member *member,
                                                         enum report_occasion occasion)
{
    struct thread_report *report = bpf_map_lookup_elem(&reports, &(__u32){occasion});
    __u32 mask_bytes = bpf_core_field_size(task->cpus_mask);

    if (!report)
        return NULL;
    __builtin_memset(report, 0, sizeof *report);
    report->header = (struct event_header){
        .process = member->process, .step = member->step, .layer = time_layer_bit};
    report->is_main = task->pid == task->tgid && !member->counts_as_ancestor;
    report->is_busier_than_main =
        task->se.sum_exec_runtime > task->group_leader->se.sum_exec_runtime;
    report->used_mpi_library = thread->used_mpi_library;
    report->used_gpu_library = thread->used_gpu_library;
    report->is_static = thread->is_static;
    report->is_before_exec = occasion == REPORT_AT_EXEC;
    take_times(task, thread, report);
    if (member->counts_as_ancestor)
        return report;
    report->threads = task->signal->nr_threads;
    bpf_core_read(report->cpu_mask, min_u64(mask_bytes, sizeof report->cpu_mask), &task->cpus_mask);
    return report;
}

static __always_inline void send_report(struct task_struct *task, struct thread *thread,
                                        const struct member *member, enum report_occasion occasion)
{
    struct thread_report *report = make_report(task, thread, member, occasion);

    if (report)
        event_send(report, sizeof *report);
}
