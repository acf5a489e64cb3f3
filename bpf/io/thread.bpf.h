/* Which threads the syscall hooks trace, and what they keep for each. */
#pragma once

#include "bpf/common/alarm.bpf.h"
#include "bpf/io/syscall.bpf.h"

enum {
    THREAD_CACHE_BITS = 10,
    MAX_LEAD = 1 << 14,
};

/* Shares of a map, in sixteenths of its limit in node_limits. */
enum {
    FREE_SHARE = 12, /* while less than this is in use, any step may add to it */
    STEP_SHARE = 1,  /* beyond that, only a step that has less than this, */
    USER_SHARE = 15, /* and whose user has less than this */
    /* Only `uses` has room for twice its limit. What is beyond this is kept for spill slots. */
    LAST_SHARE = 28,
};

/* Set before loading. */
const volatile struct syscall_spec syscall_specs[ALL_CALLS];
const volatile __u32 files_layer, calls_layer; /* enum layer */
const volatile struct quota_usage node_limits;

__u64 last_serial;
struct quota_usage node_quota_used; /* charged by the hooks, and released by the layer */
struct cpu_meter meters[METERED_CPUS] __attribute__((aligned(64)));

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct io_thread);
} threads SEC(".maps");

/* A direct-mapped cache, which is much quicker to reach than task storage. A thread claims the slot
 * that its address hashes to, and keeps it until it exits. Only a thread that finds its slot taken
 * uses `threads`. */
static struct cache_slot {
    __u64 task;
    struct io_thread thread;
} __attribute__((aligned(64))) thread_cache[1 << THREAD_CACHE_BITS];

/* Identifies a living thread even across an exec, as its pid does not. The verifier sees the
 * address of its stack as a plain number. */
static __always_inline __u64 address_of(struct task_struct *task)
{
    return (__u64)task->stack;
}

static __always_inline struct cache_slot *cache_slot_of(struct task_struct *task)
{
    return &thread_cache[address_of(task) * HASH_MULTIPLIER >> (64 - THREAD_CACHE_BITS)];
}

/* NULL for a thread that has never been traced. */
static __always_inline struct io_thread *thread_of(struct task_struct *task)
{
    struct cache_slot *slot = cache_slot_of(task);

    return slot->task && slot->task == address_of(task)
               ? &slot->thread
               : bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct io_thread *add_thread(struct task_struct *task)
{
    struct cache_slot *slot = cache_slot_of(task);

    if (__sync_val_compare_and_swap(&slot->task, 0, address_of(task)) != 0)
        return bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    __builtin_memset(&slot->thread, 0, sizeof slot->thread);
    return &slot->thread;
}

static __always_inline void remove_thread(struct task_struct *task)
{
    struct cache_slot *slot = cache_slot_of(task);

    if (slot->task == address_of(task))
        slot->task = 0;
}

static __always_inline __u64 new_serial(void)
{
    return __sync_fetch_and_add(&last_serial, 1) + 1;
}

static __always_inline __s64 sixteenths(enum shared_table map, __u64 count)
{
    return (__u64)node_limits.of[map] / 16 * count;
}

static __always_inline bool has_room(__u32 step, enum shared_table map)
{
    return node_quota_used.of[map] < sixteenths(map, FREE_SHARE) ||
           (node_quota_used.of[map] < sixteenths(map, LAST_SHARE) &&
            is_within_quota(step_of(step), map, sixteenths(map, STEP_SHARE),
                            sixteenths(map, USER_SHARE)));
}

static __always_inline void charge_entries(__u32 step, enum shared_table map, __s64 count)
{
    __sync_fetch_and_add(&node_quota_used.of[map], count);
    quota_charge(step_of(step), map, count);
}

/* Checks the thread's membership afresh. To save that work at each call, traced_thread only
 * compares the address of the thread's credentials: the kernel replaces them at every exec and
 * change of user, which are the only events that can make a thread foreign. */
static __noinline struct io_thread *admit_thread(struct task_struct *task)
{
    struct member *member = member_of(task, files_layer | calls_layer);
    struct step_slot *step = step_of_member(member);
    struct io_thread *thread = thread_of(task);

    if (!thread && step)
        thread = add_thread(task);
    if (!thread) {
        if (step)
            __sync_fetch_and_add(&step->lost_events, 1);
        return NULL;
    }
    if (thread->calibrating)
        return thread;
    if (!step || thread->window != hook_state.window) {
        thread->entered_ns = 0;
        thread->left_ns = 0;
        thread->cred = 0;
    }
    if (!step)
        return NULL;
    if (!thread->serial)
        thread->serial = new_serial();
    thread->process = member->process;
    thread->step = member->step;
    thread->layers = step->layers;
    thread->cred = (__u64)task->cred;
    thread->window = hook_state.window;
    return thread;
}

/* NULL for a bystander. Most of those have no task storage at all, which is the quickest test. */
static __always_inline struct io_thread *traced_thread(struct task_struct *task)
{
    if (!task->bpf_storage)
        return NULL;

    struct io_thread *thread = thread_of(task);
    if (thread && thread->cred == (__u64)task->cred && thread->window == hook_state.window &&
        (step_of(thread->step) || thread->calibrating))
        return thread;
    return admit_thread(task);
}

static __always_inline struct cpu_meter *this_meter(void)
{
    return &meters[opaque(bpf_get_smp_processor_id()) % METERED_CPUS];
}

/* Charges one call to this CPU; `step` is 0 for a bystander. The leader is found by the Boyer-Moore
 * majority vote. Its lead is capped, so that a step which has gone quiet is soon replaced. */
static __always_inline void meter_call(__u32 step)
{
    struct cpu_meter *meter = this_meter();

    charge_meter(&meter->hooks, step ? meter->traced_ns : meter->bystander_ns);
    if (meter->leader == step)
        meter->lead += meter->lead < MAX_LEAD;
    else if (meter->lead)
        meter->lead--;
    else
        meter->leader = step;
}

/* The outer `opaque` hides where the pointer leads. Otherwise a newer clang replaces the read with
 * the zeros that the table holds before the collector fills it. */
static __always_inline struct syscall_spec spec_of(__u32 number)
{
    return *(const struct syscall_spec *)opaque((__u64)&syscall_specs[opaque(number) % ALL_CALLS]);
}

static __always_inline __u64 argument(const struct io_thread *thread, __u8 nth)
{
    return thread->arguments[opaque(nth) % ARGUMENT_PLACES];
}

static __always_inline bool failed(const struct io_thread *thread)
{
    return thread->result < 0 && thread->result >= -MAX_ERRNO;
}

static __always_inline __u64 time_spent(const struct io_thread *thread)
{
    return thread->latency_ns == UNTIMED ? 0 : thread->latency_ns;
}

/* The number of bits in the value. BPF has no instruction for it. */
static __always_inline __u64 latency_bin(__u64 value)
{
#define TIMES_4(bits) bits, bits, bits, bits
#define TIMES_16(bits) TIMES_4(bits), TIMES_4(bits), TIMES_4(bits), TIMES_4(bits)
#define TIMES_64(bits) TIMES_16(bits), TIMES_16(bits), TIMES_16(bits), TIMES_16(bits)
    static const __u8 bits_in[256] = {
        0,           1,           2,           2,           TIMES_4(3),  TIMES_4(4), TIMES_4(4),
        TIMES_16(5), TIMES_16(6), TIMES_16(6), TIMES_64(7), TIMES_64(8), TIMES_64(8)};
    __u64 bits = 0;

    if (value >> 16) {
        bits = value >> 32 ? 32 : 16;
        value >>= bits;
    }
    if (value >> 8) {
        bits += 8;
        value >>= 8;
    }
    bits = opaque(bits + bits_in[opaque(value) & 255]);
    return bits < LATENCY_BINS ? bits : LATENCY_BINS - 1;
}

static __always_inline void update_min_max(__u64 *min_plus_1, __u64 *max, __u64 value)
{
    if (value < *min_plus_1 - 1)
        *min_plus_1 = value + 1;
    if (value > *max)
        *max = value;
}

/* `shared` says that other CPUs write there too. */
#define INCREASE(total, amount, shared)             \
    do {                                            \
        if (shared)                                 \
            __sync_fetch_and_add(&(total), amount); \
        else                                        \
            (total) += (amount);                    \
    } while (0)

static __always_inline void spread_add(struct spread *spread, __u64 value, bool shared)
{
    update_min_max(&spread->min_plus_1, &spread->max, value);
    INCREASE(spread->sum, value, shared);
    INCREASE(spread->bins[latency_bin(value)], 1, shared);
}
