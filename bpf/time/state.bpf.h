/* What the time layer keeps for each thread. */
#pragma once

#include "bpf/common/member.bpf.h"
#include "bpf/time/caller.bpf.h"

const volatile __u32 time_layer_bit;

enum {
    CALL_SITES = 16
};

/* A place where a thread blocked before, so that its stack need not be searched again. */
struct call_site {
    struct caller caller;
    __u32 activity; /* of the last wait there */
};

/* Digests of the sites' instruction and stack pointers; 0 for a free entry. */
struct call_site_keys {
    __u32 of[CALL_SITES];
};

struct thread {
    __u64 start_ns, start_cpu_ns, start_delay_ns;
    /* The start of a block is subtracted from one of these and its end is added, so that one is
     * negative while the thread is blocked. A reader on another CPU adds the present time to a
     * negative value, and so gets the total from a single word, with no lock. */
    __s64 blocked_ns[BLOCKED_ACTIVITIES];
    __u64 blocked_in; /* enum activity, plus 1; 0 while it can run */
    __u64 blocked_since_ns;
    bool used_mpi_library, used_gpu_library, is_static, ended;

    /* The hooks have been detached since it was last known to run: it may be blocked, unmeasured.
     */
    __u64 unhooked;
    bool was_unhooked;    /* at some time since its last report */
    __u64 off_cpu_serial; /* its key in off_cpu_threads; or 0 */
    struct off_cpu_samples last_off_cpu_samples;
    __u64 reported_ns, unhooked_ns, charged_delay_ns, sleep_mark; /* as of its last report */

    __u64 samples[ACTIVITIES];
    __u64 burst_ns, burst_samples[ACTIVITIES];
    __u64 cpu_at_block_ns;
    __u64 cpu_at_sample_ns, blocks_at_sample;
    __u64 sampled_in; /* since it last blocked: enum activity, plus 1; or 0 */
    __u64 major_faults, storage_bytes, read_bytes; /* at the last sample */
    __u64 paging_ip;                               /* the instruction last seen paging in */
    struct thread_times reported;
    __u32 call_sites_seen;
    struct call_site_keys call_site_keys;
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
    struct thread *thread =
        task->bpf_storage ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;

    return thread && !thread->ended ? thread : NULL;
}

static __always_inline __u32 call_site_key(const struct user_context *user)
{
    return (user->ip * HASH_MULTIPLIER + user->sp) * HASH_MULTIPLIER >> 32 | 1;
}

/* CALL_SITES if it is not there. */
__noinline __u64 find_call_site(const struct call_site_keys *keys, __u32 key)
{
    for (int index = 0; keys && index < CALL_SITES; index++)
        if (keys->of[index] == key)
            return index;
    return CALL_SITES;
}

static __always_inline struct member *timed_member(struct task_struct *task)
{
    return counted_member_of(task, time_layer_bit);
}

static __always_inline struct time_step *time_step_of(__u32 id)
{
    __u32 slot = id % STEP_SLOTS;

    return bpf_map_lookup_elem(&time_steps, &slot);
}
