/* What the time layer keeps for each thread, and the report that it makes of it. */
#pragma once

#include "bpf/member.bpf.h"
#include "bpf/time_caller.bpf.h"
#include "bpf/time_memory.bpf.h"

const volatile __u32 time_layer_bit;

enum {
    CALL_SITES = 4,
    LONGEST_TICK_NS = 10 * 1000 * 1000,
};

/* A place where a thread blocked before, so that its stack need not be searched again. */
struct call_site {
    __u64 ip, sp;
    struct caller caller;
};

struct thread {
    __u64 start_ns, start_cpu_ns, start_delay_ns;
    /* While it is blocked, one of these is less by the time when that began, and so negative.
     * Another CPU thus reads the closed and the open periods in one word. */
    __s64 blocked_ns[ACTIVITIES];
    __u32 blocked_in; /* enum activity, plus 1; 0 while it can run */
    bool used_mpi_library, is_static, ended;
    __u64 samples[ACTIVITIES], covering_samples;
    __u64 burst_ns, burst_samples[ACTIVITIES];
    __u64 cpu_at_block_ns, cpu_at_look_ns;
    __u64 sampled_in; /* since it last blocked: enum activity, plus 1; or 0 */
    __u64 major_faults, storage_bytes, read_bytes; /* at the last sample */
    __u64 paging_ip;                               /* the instruction last seen paging in */
    struct thread_times reported;
    struct process_memory memory;
    struct call_site call_sites[CALL_SITES];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, STEP_SLOTS);
    __type(key, __u32);
    __type(value, struct time_step);
} time_steps SEC(".maps");

static __always_inline struct thread *thread_of(struct task_struct *task)
{
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

    return thread && !thread->ended ? thread : NULL;
}

/* Unlike member_of, this takes in foreign tasks: their amounts count, though no detail does. */
static __always_inline struct member *timed_member(struct task_struct *task)
{
    struct member *member = bpf_task_storage_get(&members, task, NULL, 0);
    struct step_slot *step = member ? step_of(member->step) : NULL;

    return step && step->layers & time_layer_bit ? member : NULL;
}

static __always_inline struct time_step *time_step_of(__u32 id)
{
    __u32 slot = id % STEP_SLOTS;

    return bpf_map_lookup_elem(&time_steps, &slot);
}

/* The scheduler's own count of waiting for a CPU, where it keeps one. */
static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
    struct task_struct___time *details = details_of(task);

    return bpf_core_field_exists(details->sched_info.run_delay) ? details->sched_info.run_delay : 0;
}

static __always_inline struct process_memory *memory_of(struct task_struct *task)
{
    struct thread *main_thread = bpf_task_storage_get(&threads, task->group_leader, NULL, 0);

    return main_thread ? &main_thread->memory : NULL;
}

static __noinline void look_at_memory(struct task_struct *task, const struct member *member)
{
    struct mm_struct___time *mm = details_of(task)->mm;
    struct process_memory *memory = memory_of(task);
    struct time_step *step = time_step_of(member->step);

    if (mm && memory && step)
        memory_look(step, memory, mm);
}

static __always_inline void take_times(struct task_struct *task, struct thread *thread,
                                       struct thread_times *gained)
{
    struct thread_times *reported = &thread->reported;
    __u64 cpu_ns = details_of(task)->se.sum_exec_runtime - thread->start_cpu_ns;
    __s64 now_ns = bpf_ktime_get_ns();
    __s64 rest_ns = now_ns - thread->start_ns - cpu_ns;

    for (int i = 0; i < ACTIVITIES; i++) {
        __s64 blocked_ns = *(volatile __s64 *)&thread->blocked_ns[i];

        blocked_ns = larger(blocked_ns < 0 ? blocked_ns + now_ns : blocked_ns, 0);
        rest_ns -= blocked_ns;
        gained->blocked_ns[i] = take_increase(&reported->blocked_ns[i], blocked_ns);
        gained->samples[i] = take_increase(&reported->samples[i], thread->samples[i]);
        gained->burst_samples[i] =
            take_increase(&reported->burst_samples[i], thread->burst_samples[i]);
    }
    gained->burst_ns = take_increase(&reported->burst_ns, thread->burst_ns);
    /* The scheduler has yet to count an exiting thread's last slice, which is all of a brief one.
     */
    if (thread->ended) {
        __s64 slice_ns = larger(rest_ns - (run_delay_ns(task) - thread->start_delay_ns), 0);

        slice_ns = slice_ns < LONGEST_TICK_NS ? slice_ns : LONGEST_TICK_NS;
        cpu_ns += slice_ns;
        rest_ns -= slice_ns;
    }
    gained->cpu_ns = take_increase(&reported->cpu_ns, cpu_ns);
    gained->cpu_wait_ns = take_increase(&reported->cpu_wait_ns, larger(rest_ns, 0));
    gained->covering_samples = take_increase(&reported->covering_samples, thread->covering_samples);
}

static __always_inline void make_report(struct task_struct *task, struct thread *thread,
                                        const struct member *member, struct thread_report *report)
{
    struct task_struct___time *details = details_of(task);
    __u32 mask_bytes = bpf_core_field_size(details->cpus_mask);

    *report = (struct thread_report){
        .header = {.process = member->process, .step = member->step, .layer = time_layer_bit},
        .is_main = task->pid == task->tgid && !member->guest,
        .outworks_main =
            details->se.sum_exec_runtime > details_of(task->group_leader)->se.sum_exec_runtime,
        .used_mpi_library = thread->used_mpi_library,
        .is_static = thread->is_static,
    };
    take_times(task, thread, &report->gained);
    if (member->guest)
        return;
    report->threads = details->signal->nr_threads;
    bpf_core_read(report->cpu_mask,
                  mask_bytes < sizeof report->cpu_mask ? mask_bytes : sizeof report->cpu_mask,
                  &details->cpus_mask);
}
