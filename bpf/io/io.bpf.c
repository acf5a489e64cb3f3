/* The io and syscalls layers. Only the first two programs cost anything for each call, and the
 * governor attaches and detaches them. bpf/io/io.h describes the maps. */
#include "bpf/io/calls.bpf.h"
#include "bpf/io/files.bpf.h"
#include "bpf/io/hints.bpf.h"

SEC("tp_btf/sys_enter")
int BPF_PROG(io_enter, struct pt_regs *regs, long raw_number)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct io_thread *thread = traced_thread(task);

    if (!thread)
        return 0;
    thread->number = call_number(task, raw_number);

    __u8 kind = spec_of(thread->number).kind;
    if ((kind == CALL_SEEK || kind == CALL_CLOSE) && thread->layers & files_layer) {
        read_arguments(thread->arguments, regs, thread->number >= NATIVE_CALLS);
        thread->hook = HOOK_ENTER;
        note_entry(thread, kind);
        thread->hook = HOOK_EXIT;
    }
    thread->cpu_wait_ns = run_delay_ns(task);
    thread->entered_ns = bpf_ktime_get_ns();
    thread->gap_ns = thread->left_ns ? thread->entered_ns - thread->left_ns : UNTIMED;
    if (kind == CALL_EXIT && thread->layers & calls_layer) {
        thread->result = 0;
        thread->latency_ns = UNTIMED;
        thread->calls++;
        count_rare_call(thread, 0);
    }
    return 0;
}

/* A call that began before the hooks were attached still counts, though without a time. */
SEC("tp_btf/sys_exit")
int BPF_PROG(io_exit, struct pt_regs *regs, long result)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct io_thread *thread = traced_thread(task);

    meter_call(thread ? thread->step : 0);
    if (!thread)
        return 0;
    thread->left_ns = bpf_ktime_get_ns();
    thread->latency_ns = thread->left_ns - thread->entered_ns;
    if (!thread->entered_ns) {
        thread->number = call_number(task, raw_call_number(regs));
        thread->latency_ns = thread->gap_ns = UNTIMED;
    }
    thread->entered_ns = 0;
    thread->result = result;

    struct syscall_spec spec = spec_of(thread->number);
    if (spec.kind == CALL_FORK && result == 0)
        return 0;
    if (spec.kind >= CALL_SUBMIT) {
        thread->arguments[0] = AT_FDCWD;
        read_arguments(thread->arguments, regs, thread->number >= NATIVE_CALLS);
    }
    if (thread->layers & calls_layer)
        count_call(thread, spec);
    if (spec.kind >= CALL_SUBMIT && thread->layers & files_layer)
        note_for_files(thread, task, spec);
    return 0;
}

/* The kernel looks for room for a mapping in mmap, and for AIO's ring in io_setup. That is rare
 * enough to watch at all times, so neither way of moving bytes is missed while the hooks are
 * detached. */
SEC("tp_btf/vm_unmapped_area")
int io_mapping(void *unused)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
    __u32 number = call_number(task, raw_call_number(regs));
    __u8 kind = spec_of(number).kind;

    if (kind != CALL_AIO_SETUP && !(kind == CALL_MAP && hook_state.detached_ns))
        return 0;

    struct io_thread *thread = traced_thread(task);
    if (!thread || !(thread->layers & files_layer))
        return 0;
    if (kind == CALL_AIO_SETUP) {
        count_non_file_io(thread, NON_FILE_AIO_CONTEXTS, 0, 1);
        return 0;
    }
    read_arguments(thread->arguments, regs, number >= NATIVE_CALLS);
    thread->hook = HOOK_MAPPING;
    note_untraced_mapping(thread);
    thread->hook = HOOK_EXIT;
    return 0;
}

SEC("tp_btf/io_uring_create")
int io_ring(void *unused)
{
    struct io_thread *thread = traced_thread(bpf_get_current_task_btf());

    if (thread && thread->layers & files_layer)
        count_non_file_io(thread, NON_FILE_IO_URINGS, 0, 1);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(io_thread_end, struct task_struct *task)
{
    struct io_thread *thread = thread_of(task);
    struct thread_calls event;

    if (!thread)
        return 0;
    finish_uses(thread);
    if (take_thread_calls(thread, &event))
        event_send(&event, sizeof event);
    remove_thread(task);
    return 0;
}

/* Writes a thread_calls for each living thread that has made some. */
SEC("iter/task")
int io_list_calls(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct io_thread *thread = task ? thread_of(task) : NULL;
    struct thread_calls record;

    if (thread && take_thread_calls(thread, &record))
        bpf_seq_write(context->meta->seq, &record, sizeof record);
    return 0;
}

/* Attached while the syscall hooks are detached. It runs on the scheduler's tick and on other
 * timers, so it causes no interrupt of its own and costs an idle CPU nothing. */
SEC("tp_btf/hrtimer_expire_entry")
int io_sample_hints(void *unused)
{
    struct cpu_meter *meter = this_meter();

    meter->hooks.background_ns += meter->bystander_ns / 2; /* the cost of entering one program */
    if (!hints.wanted)
        return 0;

    __u64 now_ns = bpf_ktime_get_ns();
    if (now_ns - meter->last_hint_ns < HINT_PERIOD_NS)
        return 0;
    meter->last_hint_ns = now_ns;
    sample_hints(now_ns);
    meter->hooks.background_ns += bpf_ktime_get_ns() - now_ns;
    return 0;
}

__u64 found_bytes;

/* Adds up the transfers under way, also those of threads that are blocked. */
SEC("iter/task")
int io_find_transfers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (task && member_of(task, files_layer))
        found_bytes += bytes_under_way(task);
    return 0;
}
