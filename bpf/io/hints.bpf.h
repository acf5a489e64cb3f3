/* I/O hints: evidence that a thread is moving file data while the syscall hooks are detached, so
 * that the governor can attach them again. No single source covers all file systems and all ways of
 * writing, so each sample of the running thread reads three: the call that it is in, its counts of
 * storage I/O, and the offsets of the files that it opened last. */
#pragma once

#include "bpf/io/files.bpf.h"

enum {
    HINT_PERIOD_NS = 3500 * 1000, /* the least time between two samples on a CPU */
    /* Offsets take the longest to read, so they are read less often. */
    POSITIONS_PERIOD_NS = 30 * NS_PER_MS,
    RECENT_FILES = 16,
    /* Hints that are further apart than this do not add up. */
    HINT_SPAN_NS = 60 * NS_PER_MS,
};

/* A thread's counters at its last sample. */
struct io_counters {
    __u32 window;
    __u64 bytes, calls; /* of the read and write families, on any descriptor */
    __u64 storage_bytes;
    __u64 positions, positions_ns, bytes_since_positions;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct io_counters);
} last_counters SEC(".maps");

struct io_hints hints;

struct recent_files {
    struct task_struct *task;
    __u32 next_fd;
    __u64 positions;
};

static long add_position(__u32 age, struct recent_files *recent)
{
    struct open_file file;

    if (read_open_file(recent->task, recent->next_fd - 1 - age, &file))
        recent->positions +=
            file.position + (FILE_MEMBER(&file, f_mode) & FMODE_WRITE ? file.size : 0);
    return 0;
}

/* The sum of the offsets and sizes of the files opened last. It falls when one is closed. */
static __always_inline __u64 positions_of(struct task_struct *task)
{
    struct recent_files recent = {task, task->files->next_fd};

    bpf_loop(RECENT_FILES, add_position, &recent, 0);
    return recent.positions;
}

/* What the thread's call asks for, if that is a transfer on a file; at most HEAVY_BYTES. */
static __always_inline __u64 bytes_under_way(struct task_struct *task)
{
    struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
    __u32 number = call_number(task, raw_call_number(regs));
    struct syscall_spec spec = spec_of(number);
    __u64 arguments[ARGUMENT_PLACES];

    if (spec.kind < CALL_READ || spec.kind > CALL_COPY)
        return 0;
    read_arguments(arguments, regs, number >= NATIVE_CALLS);
    if (!is_file(task, arguments[1]))
        return 0;
    return spec.sized && arguments[3] < HEAVY_BYTES ? arguments[3] : HEAVY_BYTES;
}

static __always_inline __u64 take_rise(__u64 *last, __u64 now)
{
    __u64 rise = now > *last ? now - *last : 0;

    *last = now;
    return rise;
}

/* How much of what the thread has moved since its last sample seems to have been in files. Tiny
 * transfers do not count, and neither do mapped pages, which the hooks would not see. */
static __always_inline __u64 suspected_bytes(struct task_struct *task, struct io_counters *last,
                                             __u64 now_ns)
{
    __u64 bytes = take_rise(&last->bytes, task->ioac.rchar + task->ioac.wchar);
    __u64 calls = take_rise(&last->calls, task->ioac.syscr + task->ioac.syscw);
    __u64 suspected = 0;

    if (bytes < calls * TINY_BYTES)
        bytes = 0;
    if (has_storage_counts())
        suspected = min_u64(
            take_rise(&last->storage_bytes, task->ioac.read_bytes + task->ioac.write_bytes), bytes);
    last->bytes_since_positions += bytes;
    if (last->window == hook_state.window &&
        (!last->bytes_since_positions || now_ns - last->positions_ns < POSITIONS_PERIOD_NS))
        return suspected;

    __u64 moved =
        min_u64(take_rise(&last->positions, positions_of(task)), last->bytes_since_positions);
    last->positions_ns = now_ns;
    last->bytes_since_positions = 0;
    /* Skip bytes that the syscall hooks have already counted in their last window. */
    if (last->window != hook_state.window) {
        last->window = hook_state.window;
        return 0;
    }
    return moved > suspected ? moved : suspected;
}

static __always_inline void add_hint(struct io_hint *hint, __u64 bytes, __u64 now_ns)
{
    if (!bytes)
        return;
    if ((__s64)(now_ns - hint->since_ns) > HINT_SPAN_NS) {
        hint->since_ns = now_ns;
        hint->bytes = 0;
    }
    raise_alarm_at(&hint->alarm_bytes, __sync_fetch_and_add(&hint->bytes, bytes) + bytes);
}

static __always_inline void sample_hints(__u64 now_ns)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct io_counters *last =
        member_of(task, files_layer)
            ? bpf_task_storage_get(&last_counters, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)
            : NULL;

    if (!last)
        return;
    add_hint(&hints.moving, bytes_under_way(task), now_ns);
    if (has_transfer_counts())
        add_hint(&hints.suspected, suspected_bytes(task, last, now_ns), now_ns);
}
