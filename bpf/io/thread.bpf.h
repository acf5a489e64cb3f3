/* Which threads the syscall hooks trace, and what they keep for each. */
#pragma once

#include "bpf/common/alarm.bpf.h"
#include "bpf/io/syscall.bpf.h"

enum {
    SEAT_BITS = 10
};

/* Set before loading. */
const volatile struct call_shape shapes[ALL_CALLS];
const volatile __u32 files_layer, calls_layer; /* enum layer */
const volatile struct holdings node_limits;

/* Rises each time the hooks are attached: what a thread noted before then is out of date. */
__u32 window;
__u64 last_serial;
struct holdings node_holdings; /* taken by the hooks, and given back by the layer */
struct cpu_meter meters[METERED_CPUS] __attribute__((aligned(64)));

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct io_thread);
} threads SEC(".maps");

/* Most threads find a place here, which is much quicker to reach than their task storage. */
static struct seat {
    __u64 task;
    struct io_thread thread;
} __attribute__((aligned(64))) seats[1 << SEAT_BITS];

/* Identifies a living thread even across an exec, as its pid does not. The verifier sees the
 * address of its stack as a plain number. */
static __always_inline __u64 address_of(struct task_struct *task)
{
    return (__u64)task->stack;
}

static __always_inline struct seat *seat_for(struct task_struct *task)
{
    return &seats[address_of(task) * HASH_MULTIPLIER >> (64 - SEAT_BITS)];
}

/* NULL for a thread that has never been traced. */
static __always_inline struct io_thread *thread_of(struct task_struct *task)
{
    struct seat *seat = seat_for(task);

    return seat->task && seat->task == address_of(task)
               ? &seat->thread
               : bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct io_thread *add_thread(struct task_struct *task)
{
    struct seat *seat = seat_for(task);

    if (__sync_val_compare_and_swap(&seat->task, 0, address_of(task)) != 0)
        return bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    __builtin_memset(&seat->thread, 0, sizeof seat->thread);
    return &seat->thread;
}

static __always_inline void remove_thread(struct task_struct *task)
{
    struct seat *seat = seat_for(task);

    if (seat->task == address_of(task))
        seat->task = 0;
}

static __always_inline __u64 new_serial(void)
{
    return __sync_fetch_and_add(&last_serial, 1) + 1;
}

/* So many sixteenths of what the node may hold of a map. */
static __always_inline __s64 sixteenths(enum shared_table map, __u64 count)
{
    return (__u64)node_limits.of[map] / 16 * count;
}

/* Any step may have a sixteenth of a map, and more while a quarter is still free. One user's steps
 * leave the last sixteenth to others. Only `uses` has room beyond its limit, and keeps the end of
 * that for spill slots. */
static __always_inline bool has_room(__u32 step, enum shared_table map)
{
    return node_holdings.of[map] < sixteenths(map, 12) ||
           (node_holdings.of[map] < sixteenths(map, 28) &&
            is_within_quota(step_of(step), map, sixteenths(map, 1), sixteenths(map, 15)));
}

static __always_inline void hold_entries(__u32 step, enum shared_table map, __s64 count)
{
    __sync_fetch_and_add(&node_holdings.of[map], count);
    hold(step_of(step), map, count);
}

/* Checks the thread's membership afresh; every exec and change of user leads here. */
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
    if (!step || thread->window != window) {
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
    thread->window = window;
    return thread;
}

/* NULL for a bystander. */
static __always_inline struct io_thread *traced_thread(struct task_struct *task)
{
    if (!task->bpf_storage)
        return NULL;

    struct io_thread *thread = thread_of(task);
    if (thread && thread->cred == (__u64)task->cred && thread->window == window &&
        (step_of(thread->step) || thread->calibrating))
        return thread;
    return admit_thread(task);
}

static __always_inline struct cpu_meter *this_meter(void)
{
    return &meters[opaque(bpf_get_smp_processor_id()) % METERED_CPUS];
}

/* `step` is 0 for a bystander. The leader is found by a majority vote with a short memory. */
static __always_inline void meter_call(__u32 step)
{
    enum {
        MAX_LEAD = 1 << 14
    };
    struct cpu_meter *meter = this_meter();

    meter->spent_ns += step ? meter->traced_ns : meter->bystander_ns;
    raise_alarm_at(&meter->alarm_ns, meter->spent_ns);
    if (meter->leader == step)
        meter->lead += meter->lead < MAX_LEAD;
    else if (meter->lead)
        meter->lead--;
    else
        meter->leader = step;
}

/* A newer clang that sees where this pointer leads takes the table for the zeros that it holds
 * before loading. */
static __always_inline struct call_shape shape_of(__u32 number)
{
    return *(const struct call_shape *)opaque((__u64)&shapes[opaque(number) % ALL_CALLS]);
}

static __always_inline __u64 argument(const struct io_thread *thread, __u8 place)
{
    return thread->arguments[opaque(place) % ARGUMENT_PLACES];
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

static __always_inline void widen(__u64 *min_plus_1, __u64 *max, __u64 value)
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
    widen(&spread->min_plus_1, &spread->max, value);
    INCREASE(spread->sum, value, shared);
    INCREASE(spread->bins[latency_bin(value)], 1, shared);
}
