/* The maps that all BPF objects share (see loader_load), and the ways to use them. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/common/member.h"

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct member);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, STEP_SLOTS);
    __type(key, __u32);
    __type(value, struct step_slot);
} steps SEC(".maps");

/* The quota that all of a user's steps use together. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, STEP_SLOTS);
    __type(key, __u32);
    __type(value, struct quota_usage);
} users SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, EVENT_RING_BYTES);
} events SEC(".maps");

enum {
    /* While the ring holds less than this, any step may add to it. */
    EVENT_FREE_BYTES = EVENT_RING_BYTES / 2,
    /* Beyond that, only steps that have less than this in it may. */
    EVENT_QUOTA_BYTES = EVENT_RING_BYTES / 32,
    /* And only while their user has less than this. */
    USER_EVENT_QUOTA_BYTES = EVENT_RING_BYTES / 4 * 3,
    /* Below this, events wait for the next interval rather than wake the collector. */
    EVENT_WAKE_BYTES = EVENT_RING_BYTES / 32,
};

/* NULL once the step has ended. */
static __always_inline struct step_slot *step_of(__u32 id)
{
    __u32 index = id % STEP_SLOTS;
    struct step_slot *step = bpf_map_lookup_elem(&steps, &index);

    return step && id && step->id == id ? step : NULL;
}

/* NULL for a task that has never been in a step. Its step may have ended. */
static __always_inline struct member *any_member_of(struct task_struct *task)
{
    return bpf_task_storage_get(&members, task, NULL, 0);
}

static __always_inline struct step_slot *step_of_member(const struct member *member)
{
    return member ? step_of(member->step) : NULL;
}

/* NULL unless the task's step has one of `layers` on (enum layer). The task may be foreign: its
 * totals then count, but no detail of it may be recorded. */
static __always_inline struct member *counted_member_of(struct task_struct *task, __u32 layers)
{
    struct member *member = any_member_of(task);
    struct step_slot *step = step_of_member(member);

    return step && step->layers & layers ? member : NULL;
}

/* The same, but NULL for a foreign task too. */
static __always_inline struct member *member_of(struct task_struct *task, __u32 layers)
{
    struct member *member = counted_member_of(task, layers);

    return member && !member->foreign ? member : NULL;
}

static __always_inline struct quota_usage *user_quota_usage(const struct step_slot *step)
{
    return step ? bpf_map_lookup_elem(&users, &(__u32){step->user}) : NULL;
}

/* Whether both the step and its user are below their quotas. */
static __always_inline bool is_within_quota(const struct step_slot *step, enum shared_table table,
                                            __s64 step_quota, __s64 user_quota)
{
    struct quota_usage *user = user_quota_usage(step);

    return user && step->quota_used.of[table] < step_quota && user->of[table] < user_quota;
}

/* A negative amount releases quota. `step` is NULL once it has ended: the collector has then
 * released all of its quota already. */
static __always_inline void quota_charge(struct step_slot *step, enum shared_table table,
                                         __s64 amount)
{
    struct quota_usage *user = user_quota_usage(step);

    if (!user)
        return;
    __sync_fetch_and_add(&step->quota_used.of[table], amount);
    __sync_fetch_and_add(&user->of[table], amount);
}

/* Counts an event in the step's quality.lost_events. */
static __always_inline void step_lose_event(__u32 id)
{
    struct step_slot *step = step_of(id);

    if (step)
        __sync_fetch_and_add(&step->lost_events, 1);
}

/* Queues a record that starts with an event_header. If the step is over its quota this counts a
 * lost event and returns false. */
static __always_inline bool event_send(void *event, __u32 size)
{
    struct step_slot *step = step_of(((struct event_header *)event)->step);

    if (!step)
        return false;

    __u64 in_ring = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
    bool wakes = in_ring >= EVENT_WAKE_BYTES;

    if ((in_ring > EVENT_FREE_BYTES &&
         !is_within_quota(step, SHARED_EVENT_BYTES, EVENT_QUOTA_BYTES, USER_EVENT_QUOTA_BYTES)) ||
        bpf_ringbuf_output(&events, event, size, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP)) {
        __sync_fetch_and_add(&step->lost_events, 1);
        return false;
    }
    quota_charge(step, SHARED_EVENT_BYTES, size);
    __sync_fetch_and_add(&step->queued_bytes, size);
    return true;
}

/* Returns how much a counter has risen since it was last reported, and marks that as reported. If
 * two CPUs race here, the atomic exchange gives each a part of the increase. */
static __always_inline __u64 take_increase(__u64 *reported, __u64 now)
{
    if (now <= *reported)
        return 0;

    __u64 before = __sync_lock_test_and_set(reported, now);
    return now > before ? now - before : 0;
}
