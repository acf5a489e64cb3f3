/* The syscalls layer: statistics of every system call. */
#pragma once

#include "bpf/io/thread.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, struct call_key);
    __type(value, struct call_figures);
} calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct quick_row);
} quick_rows SEC(".maps");

enum {
    /* After so many calls a row is worth a copy for each CPU, which needs no atomic operations. */
    BUSY_ROW_CALLS = 1024,
    /* Such copies are made only while so many sixteenths of the map are in use. */
    PER_CPU_ROWS_SHARE = 8,
};

static const struct call_figures no_calls;

static __always_inline void add_call(struct call_figures *row, const struct io_thread *thread,
                                     __u64 bytes, bool shared)
{
    INCREASE(row->count, 1, shared);
    INCREASE(row->bytes, bytes, shared);
    if (thread->latency_ns != UNTIMED)
        spread_add(&row->latency, thread->latency_ns, shared);
    if (thread->gap_ns != UNTIMED)
        spread_add(&row->gap, thread->gap_ns, shared);
}

static __always_inline void add_row(const struct call_key *key)
{
    if (has_room(key->step, SHARED_CALL_ROWS) &&
        !bpf_map_update_elem(&calls, key, &no_calls, BPF_NOEXIST))
        charge_entries(key->step, SHARED_CALL_ROWS, 1);
}

static __always_inline struct call_key key_of_call(const struct io_thread *thread, __u16 cpu)
{
    return (struct call_key){thread->step, cpu, thread->number,
                             failed(thread) ? -thread->result : 0};
}

static __always_inline struct quick_row *quick_row_for(const struct io_thread *thread, __u8 nth)
{
    __u32 index = bpf_get_smp_processor_id() * QUICK_ROWS + nth - 1;

    return nth && !failed(thread) ? bpf_map_lookup_elem(&quick_rows, &index) : NULL;
}

/* Gives this CPU a row of its own for the call: the quick row, if no living step has it. */
static __always_inline void add_busy_row(const struct io_thread *thread)
{
    struct quick_row *quick = quick_row_for(thread, spec_of(thread->number).quick);
    struct call_key key = key_of_call(thread, bpf_get_smp_processor_id());

    if (quick && !step_of(quick->key.step)) {
        __builtin_memset(&quick->figures, 0, sizeof quick->figures);
        barrier(); /* a reader who sees the new key sees no old figures */
        quick->key = key;
    } else if (node_quota_used.of[SHARED_CALL_ROWS] <
               sixteenths(SHARED_CALL_ROWS, PER_CPU_ROWS_SHARE)) {
        add_row(&key);
    }
}

/* Counts a call in the row that all CPUs share. */
__noinline int count_rare_call(struct io_thread *thread, __u64 bytes)
{
    if (!thread)
        return 0;

    struct call_key key = key_of_call(thread, ANY_CPU);
    struct call_figures *row = bpf_map_lookup_elem(&calls, &key);
    if (!row) {
        add_row(&key);
        row = bpf_map_lookup_elem(&calls, &key);
    }
    if (!row) {
        step_lose_event(thread->step);
        return 0;
    }
    add_call(row, thread, bytes, true);
    if (row->count >= BUSY_ROW_CALLS)
        add_busy_row(thread);
    return 0;
}

static __always_inline void count_call(struct io_thread *thread, struct syscall_spec spec)
{
    __u64 bytes = spec.kind == CALL_MAP ? thread->arguments[2] : thread->result;
    if (failed(thread))
        bytes = 0;
    thread->calls++;
    thread->errors += failed(thread);

    struct call_key key = key_of_call(thread, bpf_get_smp_processor_id());
    struct quick_row *quick = quick_row_for(thread, spec.quick);
    struct call_figures *row =
        quick && quick->key.step == key.step ? &quick->figures : bpf_map_lookup_elem(&calls, &key);
    if (row)
        add_call(row, thread, bytes, false);
    else
        count_rare_call(thread, bytes);
}

/* The thread's calls since it was last asked; false if there are none. */
static __always_inline bool take_thread_calls(struct io_thread *thread, struct thread_calls *out)
{
    *out = (struct thread_calls){
        .header = {thread->process, thread->step, calls_layer, IO_EVENT_THREAD_CALLS},
        .calls = take_increase(&thread->reported_calls, thread->calls),
        .errors = take_increase(&thread->reported_errors, thread->errors),
    };
    return out->calls || out->errors;
}
