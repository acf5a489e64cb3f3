/* Where each thread's time goes. Its life is time on a CPU, which the scheduler counts and a
 * timer's samples apportion; time blocked; and the rest, which is waiting for a CPU.
 *
 * Two scheduler hooks measure each block from the sleep to its wake-up, for as long as their budget
 * lasts. While they are detached, the scheduler's counts give the time blocked, and off-CPU samples
 * apportion it. */
#include "bpf/time/meter.bpf.h"
#include "bpf/time/report.bpf.h"

enum {
    SHORT_BURST_NS = NS_PER_MS,
    NOTABLE_PROGRAM_NS = 20 * NS_PER_MS,
    AUXV_ENTRIES = 16,
    AUXV_LOADER_BASE = 7, /* AT_BASE */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_LIBRARIES);
    __type(key, struct library_key);
    __type(value, struct library_samples);
} libraries SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct sample_log);
} sample_logs SEC(".maps");

/* The time that a sample stands for, in microseconds. */
__u64 sample_weight;

/* A block that was open when the hooks were detached is measured up to then. Two CPUs may race to
 * end it. */
static __always_inline void end_block(struct thread *thread, __u64 now_ns)
{
    if (!thread->blocked_in)
        return;

    __u64 activity = opaque(__sync_lock_test_and_set(&thread->blocked_in, 0) - 1);
    if (activity < BLOCKED_ACTIVITIES)
        thread->blocked_ns[activity] +=
            max_s64(hook_state.detached_ns ?: now_ns, thread->blocked_since_ns);
}

/* Files come first, so that MPI-IO is file I/O; then the library that asked for the work. */
static __always_inline enum activity activity_for(struct thread *thread, __u32 library,
                                                  enum activity otherwise)
{
    if (library == LIBRARY_MPI)
        thread->used_mpi_library = true;
    if (library == LIBRARY_GPU)
        thread->used_gpu_library = true;
    if (otherwise == ACTIVITY_FILE)
        return ACTIVITY_FILE;
    if (library == LIBRARY_MPI || library == LIBRARY_FABRIC)
        return ACTIVITY_MPI;
    return library == LIBRARY_GPU ? ACTIVITY_GPU : otherwise;
}

/* Finds the call site where the thread is about to block. Searching the stack for the caller is
 * slow, so the last result for the site is used again if the return address is still where it was.
 * A new site replaces the oldest. */
static __always_inline struct call_site *visit_call_site(struct thread *thread,
                                                         const struct user_context *user)
{
    __u32 key = call_site_key(user);
    __u64 found = find_call_site(&thread->call_site_keys, key);
    __u64 index = opaque(found < CALL_SITES ? found : thread->call_sites_seen++) % CALL_SITES;
    struct call_site *site = &thread->call_sites[index];
    struct caller *caller = &site->caller;

    if (found < CALL_SITES &&
        (caller->slot ? read_user_word(caller->slot) : user->link) == caller->return_address)
        return site;

    thread->call_site_keys.of[index] = key;
    *caller = (struct caller){.kind = library_kind_at(user->ip), .return_address = user->link};
    if (caller->kind == LIBRARY_SYSTEM)
        find_caller(user, caller);
    return site;
}

static __always_inline enum activity blocked_activity(struct task_struct *task,
                                                      struct thread *thread)
{
    struct user_context user;

    if (is_stopped(task) || is_frozen(task))
        return ACTIVITY_OWN;
    if (BPF_CORE_READ_BITFIELD(task, in_iowait))
        return ACTIVITY_FILE;
    read_user_context(task, &user);

    enum activity call = blocked_call_activity(bpf_get_current_task(), &user, true);
    if (call == ACTIVITY_FILE)
        return ACTIVITY_FILE;

    struct call_site *site = visit_call_site(thread, &user);
    return site->activity = activity_for(thread, site->caller.kind, call);
}

static __always_inline void end_burst(struct task_struct *task, struct thread *thread)
{
    __u64 cpu_ns = task->se.sum_exec_runtime;
    __u64 sampled = opaque(thread->sampled_in - 1);

    if (cpu_ns - thread->cpu_at_block_ns < SHORT_BURST_NS) {
        thread->burst_ns += cpu_ns - thread->cpu_at_block_ns;
        if (sampled < ACTIVITIES)
            thread->burst_samples[sampled] += sample_weight;
    }
    thread->cpu_at_block_ns = cpu_ns;
    thread->sampled_in = 0;
}

static __always_inline void begin_block(struct task_struct *task, struct thread *thread,
                                        const struct member *member, __u64 now_ns)
{
    __u64 activity = opaque(member->foreign ? ACTIVITY_OWN : blocked_activity(task, thread));

    if (activity >= BLOCKED_ACTIVITIES)
        return;
    thread->unhooked = false;
    thread->blocked_since_ns = now_ns;
    thread->blocked_ns[activity] -= now_ns;
    thread->blocked_in = activity + 1;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(time_block, bool preempted, struct task_struct *task)
{
    struct thread *thread = !preempted && task->__state ? thread_of(task) : NULL;
    struct member *member = thread ? timed_member(task) : NULL;

    if (!member || hook_state.detached_ns)
        return meter_hook(0);

    __u64 now_ns = bpf_ktime_get_ns();
    end_block(thread, now_ns); /* in case its wake-up was missed */
    end_burst(task, thread);
    begin_block(task, thread, member, now_ns);
    return meter_hook(bpf_ktime_get_ns() - now_ns);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(time_wake, struct task_struct *task)
{
    struct thread *thread = thread_of(task);

    if (!thread)
        return meter_hook(0);
    end_block(thread, bpf_ktime_get_ns());
    return meter_hook(hook_entry_ns);
}

/* Runs once the two hooks above have been detached. */
SEC("iter/task")
int time_unhook(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    struct member *member = thread ? timed_member(task) : NULL;

    if (!member)
        return 0;
    end_block(thread, hook_state.detached_ns);
    thread->was_unhooked = thread->unhooked = true;
    off_cpu_add(task, thread, member);
    return 0;
}

/* Counts a sample for the library at `ip`, or for the kernel, and returns that library's kind. It
 * is a function of its own so that its names are off the stack by the time find_caller needs that.
 */
__noinline int sample_library(__u32 step_id, __u64 ip, bool in_kernel)
{
    struct library_prefix library = {0};
    struct library_key key = {.step = step_id, .name = "[kernel]"};
    struct time_step *step = time_step_of(step_id);
    int kind = library_at(ip, &library);

    if (!step)
        return kind;
    if (!in_kernel)
        __builtin_memcpy(key.name, library.name, sizeof key.name);

    struct library_samples *count = bpf_map_lookup_elem(&libraries, &key);
    if (!count && key.name[0] &&
        is_within_quota(step_of(step_id), SHARED_LIBRARIES, MAX_STEP_LIBRARIES,
                        MAX_USER_LIBRARIES)) {
        struct library_samples first = {.kind = in_kernel ? LIBRARY_KERNEL : kind};

        if (!bpf_map_update_elem(&libraries, &key, &first, BPF_NOEXIST))
            quota_charge(step_of(step_id), SHARED_LIBRARIES, 1);
        count = bpf_map_lookup_elem(&libraries, &key);
    }
    __sync_fetch_and_add(count ? &count->samples : &step->unnamed_samples, sample_weight);
    return kind;
}

/* A sample in a page fault does not show whether the page is of a mapped file. It is taken to be so
 * if, since the last sample, the thread has had a major fault, or has fetched more from storage
 * than it asked for with read. */
static __always_inline bool is_paging_in(struct task_struct *task, struct thread *thread)
{
    __u64 storage_bytes = task->ioac.read_bytes, read_bytes = task->ioac.rchar;
    bool paging = task->maj_flt != thread->major_faults ||
                  storage_bytes - thread->storage_bytes > read_bytes - thread->read_bytes;

    thread->major_faults = task->maj_flt;
    thread->storage_bytes = storage_bytes;
    thread->read_bytes = read_bytes;
    return paging;
}

static __always_inline enum activity running_activity(struct task_struct *task,
                                                      struct thread *thread,
                                                      const struct member *member, bool in_kernel)
{
    enum activity otherwise = ACTIVITY_OWN;
    bool paging = is_paging_in(task, thread);
    struct user_context user;

    read_user_context(task, &user);
    if (paging && in_kernel && user.syscall == NO_SYSCALL)
        thread->paging_ip = user.ip;
    /* A timer that fires late in a fault is taken only once the instruction is about to rerun. */
    if (paging && user.ip == thread->paging_ip)
        in_kernel = true;
    if (in_kernel)
        otherwise = user.syscall == NO_SYSCALL && paging
                        ? ACTIVITY_FILE
                        : syscall_activity(bpf_get_current_task(), &user, true);

    struct caller owner = {.kind = sample_library(member->step, user.ip, in_kernel)};
    if (owner.kind == LIBRARY_SYSTEM)
        find_caller(&user, &owner);
    return activity_for(thread, owner.kind, otherwise);
}

/* While the hooks are detached, single bursts cannot be timed. The CPU time since the last sample
 * counts as bursts if the mean run between two blocks was short. */
static __always_inline void infer_bursts(struct task_struct *task, struct thread *thread,
                                         __u64 activity)
{
    __u64 cpu_ns = task->se.sum_exec_runtime - thread->cpu_at_sample_ns;
    __u64 blocks = task->nvcsw - thread->blocks_at_sample;

    if (hook_state.detached_ns && thread->cpu_at_sample_ns && cpu_ns < blocks * SHORT_BURST_NS &&
        activity < ACTIVITIES) {
        thread->burst_ns += cpu_ns;
        thread->burst_samples[activity] += sample_weight;
    }
    thread->cpu_at_sample_ns += cpu_ns;
    thread->blocks_at_sample += blocks;
}

/* The timers of all CPUs tick together, and each such tick has a number. A tick from
 * before the timer's restart has none. A late tick may round to the same number as the next one,
 * and is logged only once. */
static __always_inline void log_sample(struct sample_log *log, struct task_struct *task,
                                       const struct member *member, __u64 now_ns)
{
    __u64 tick = (now_ns - log->started_ns + log->period_ns / 2) / log->period_ns;
    __u64 timer_tick = log->first_tick + tick;

    if (!tick || now_ns < log->started_ns ||
        log->samples[opaque(log->count - 1) % LOGGED_SAMPLES].timer_tick == timer_tick)
        return;
    log->samples[opaque(log->count) % LOGGED_SAMPLES] = (struct cpu_sample){
        .process = member->process,
        .timer_tick = timer_tick,
        .step = member->step,
        .weight_us = sample_weight,
        .is_main = task->pid == task->tgid && !member->counts_as_ancestor,
        .main_is_blocked = member->counts_as_ancestor || task->group_leader->__state,
    };
    __sync_fetch_and_add(&log->count, 1);
}

static __always_inline void sample_running_thread(struct sample_log *log, bool in_kernel,
                                                  __u64 now_ns)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    struct member *member = thread ? timed_member(task) : NULL;

    if (!member)
        return;
    log_sample(log, task, member, now_ns);
    offer_for_polling(task, member);
    if (member->foreign)
        return;
    end_block(thread, now_ns);
    if (hook_state.detached_ns)
        off_cpu_add(task, thread, member);
    else
        thread->unhooked = false;

    __u64 activity = opaque(running_activity(task, thread, member, in_kernel));
    if (activity < ACTIVITIES)
        thread->samples[activity] += sample_weight;
    thread->sampled_in = activity + 1;
    infer_bursts(task, thread, opaque(activity));
}

SEC("perf_event")
int time_sample(__s64 *registers)
{
    struct sample_log *log =
        bpf_map_lookup_elem(&sample_logs, &(__u32){bpf_get_smp_processor_id()});
    __u64 now_ns = bpf_ktime_get_ns();

    if (!log)
        return 0;
    /* The kernel has the upper half of the address space. */
    sample_running_thread(log, registers[SAMPLE_IP_INDEX] < 0, now_ns);
    poll_for_suspension(now_ns, log->period_ns);
    sample_blocked_threads();

    struct time_meter *meter = this_meter();
    meter->ticks++;
    meter->samples_ns += bpf_ktime_get_ns() - now_ns;
    return 0;
}

static __always_inline struct thread *start_thread(struct task_struct *task)
{
    struct member *member = timed_member(task);

    if (!member)
        return NULL;

    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread) {
        step_lose_event(member->step);
    } else if (!thread->start_ns) {
        thread->start_ns = thread->reported_ns = bpf_ktime_get_ns();
        thread->start_cpu_ns = thread->cpu_at_block_ns = task->se.sum_exec_runtime;
        thread->start_delay_ns = thread->charged_delay_ns = run_delay_ns(task);
        thread->sleep_mark = 2 * task->nvcsw;
        thread->was_unhooked = thread->unhooked = hook_state.detached_ns != 0;
    }
    if (thread)
        offer_for_polling(task, member);
    if (thread && member->foreign)
        off_cpu_remove(thread, member);
    else if (thread && stale_off_cpu_keys < MAX_STALE_KEYS)
        off_cpu_add(task, thread, member);
    return thread;
}

/* This and time_exec run after the process programs, which were attached first. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(time_fork, struct task_struct *parent, struct task_struct *child)
{
    start_thread(child);
    return 0;
}

static __always_inline bool has_no_loader(struct mm_struct *mm)
{
    __u64 auxv[2 * AUXV_ENTRIES];

    if (bpf_core_read(auxv, sizeof auxv, &mm->saved_auxv))
        return false;
    for (int i = 0; i < AUXV_ENTRIES; i++)
        if (auxv[2 * i] == AUXV_LOADER_BASE)
            return !auxv[2 * i + 1];
    return false;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(time_exec, struct task_struct *task)
{
    struct thread *thread = start_thread(task);
    struct member *member = timed_member(task);

    if (!thread || !member)
        return 0;
    /* If the new program is a launcher, the old one's work must not pass for the launcher's. */
    if (task->se.sum_exec_runtime - thread->start_cpu_ns >
        thread->reported.cpu_ns + NOTABLE_PROGRAM_NS)
        send_report(task, thread, member, REPORT_AT_EXEC);
    thread->used_mpi_library = false; /* it may have been forked by mpirun */
    thread->is_static = has_no_loader(task->mm);
    thread->call_site_keys = (struct call_site_keys){0};
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(time_exit, struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    struct member *member = thread ? timed_member(task) : NULL;

    if (!member)
        return 0;
    thread->ended = true;
    end_block(thread, bpf_ktime_get_ns());
    send_report(task, thread, member, REPORT_AT_EXIT);
    off_cpu_remove(thread, member);
    withdraw_from_polling(task, member);
    return 0;
}

SEC("tp_btf/signal_generate")
int BPF_PROG(time_signal, int signal, void *info, struct task_struct *target)
{
    note_signal(signal, target);
    return 0;
}

SEC("iter/task")
int time_scan(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    struct member *member = thread ? timed_member(task) : NULL;

    if (!member)
        return 0;

    struct thread_report *report = make_report(task, thread, member, REPORT_AT_SCAN);
    off_cpu_add(task, thread, member);
    offer_for_polling(task, member);
    if (!report || bpf_seq_write(context->meta->seq, report, sizeof *report))
        step_lose_event(member->step);
    return 0;
}
