/* Off-CPU sampling: what blocked threads wait for while the scheduler hooks are detached.
 *
 * Threads that may be blocked are kept in a queue, and each tick of each CPU's timer samples the
 * next few and puts them back. This wakes no thread and takes none of the job's locks. The sampler
 * has only the addresses of a thread and of its storage, which may have been freed, so it uses only
 * reads that cannot fault. It cannot read another process's stack, so it knows which library asked
 * for a wait only at a call site where the hooks have seen the thread block before.
 *
 * Nothing can be removed from the middle of a BPF queue. So the queue holds keys of
 * off_cpu_threads, and the key of a thread that has exited is stale until it reaches the front and
 * is dropped. */
#pragma once

#include "bpf/time/suspension.bpf.h"
#include "bpf/time/syscall.bpf.h"

enum {
    OFF_CPU_SAMPLES_PER_TICK = 4,
    KEYS_PER_TICK = 16, /* stale ones included */
    /* With more stale keys than this, a new thread joins the queue only once it has run a while. */
    MAX_STALE_KEYS = 64,
    /* In multiples of a step's quota. */
    MAIN_THREAD_QUOTAS = 2,
    USER_QUOTAS = 3,
};

struct off_cpu_entry {
    __u64 task, registers, thread; /* addresses */
    __u32 step;
    struct off_cpu_samples off_cpu_samples;
};

/* By serial. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct off_cpu_entry);
} off_cpu_threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __type(value, __u64);
} off_cpu_queue SEC(".maps");

/* How many threads of one step may be in the queue. */
const volatile __u32 off_cpu_quota;

__u64 last_off_cpu_serial;
__s64 stale_off_cpu_keys;

static const struct off_cpu_entry no_entry;

static __always_inline struct off_cpu_entry *off_cpu_entry_of(const struct thread *thread)
{
    __u64 serial = thread->off_cpu_serial;

    return serial ? bpf_map_lookup_elem(&off_cpu_threads, &serial) : NULL;
}

/* If there is no room, the thread's waits are reported without samples. */
static __noinline void off_cpu_add(struct task_struct *task, struct thread *thread,
                                   const struct member *member)
{
    if (!thread->unhooked || member->foreign || off_cpu_entry_of(thread))
        return;

    struct step_slot *step = step_of(member->step);
    __s64 quota = (__s64)(task->pid == task->tgid ? MAIN_THREAD_QUOTAS : 1) * off_cpu_quota;
    if (!is_within_quota(step, SHARED_OFF_CPU_THREADS, quota, (__s64)USER_QUOTAS * off_cpu_quota))
        return;

    __u64 serial = thread->off_cpu_serial = __sync_fetch_and_add(&last_off_cpu_serial, 1) + 1;
    bpf_map_update_elem(&off_cpu_threads, &serial, &no_entry, BPF_NOEXIST);

    struct off_cpu_entry *entry = bpf_map_lookup_elem(&off_cpu_threads, &serial);
    if (!entry)
        return;
    entry->task = (__u64)task;
    entry->registers = bpf_task_pt_regs(task);
    entry->thread = (__u64)thread;
    entry->step = member->step;
    if (bpf_map_push_elem(&off_cpu_queue, &serial, 0))
        bpf_map_delete_elem(&off_cpu_threads, &serial);
    else
        quota_charge(step, SHARED_OFF_CPU_THREADS, 1);
}

static __always_inline void off_cpu_remove(struct thread *thread, const struct member *member)
{
    __u64 serial = thread->off_cpu_serial;

    if (serial && !bpf_map_delete_elem(&off_cpu_threads, &serial)) {
        __sync_fetch_and_add(&stale_off_cpu_keys, 1);
        quota_charge(step_of(member->step), SHARED_OFF_CPU_THREADS, -1);
    }
    thread->off_cpu_serial = 0;
}

/* Takes the samples since the last report. If there were none, it repeats those of that report. */
static __always_inline void take_off_cpu_samples(struct thread *thread,
                                                 struct off_cpu_samples *samples)
{
    struct off_cpu_entry *entry = off_cpu_entry_of(thread);
    __u32 count = 0;

    for (int i = 0; entry && i < BLOCKED_ACTIVITIES; i++)
        count |= entry->off_cpu_samples.of[i];
    if (entry && count) {
        thread->last_off_cpu_samples = entry->off_cpu_samples;
        entry->off_cpu_samples = (struct off_cpu_samples){0};
    }
    *samples = thread->last_off_cpu_samples;
}

static __always_inline enum activity off_cpu_activity(struct off_cpu_entry *entry)
{
    struct task_struct *task = (void *)entry->task;
    struct thread *thread = (void *)entry->thread;
    struct user_context user;
    struct call_site_keys keys;
    __u32 before = ACTIVITY_OWN;

    if (is_stopped(task) || is_frozen(task))
        return ACTIVITY_OWN;
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        return ACTIVITY_FILE;
    read_context_of(entry->task, entry->registers, &user);

    enum activity call = blocked_call_activity(entry->task, &user, false);
    if (call == ACTIVITY_FILE)
        return ACTIVITY_FILE;

    bpf_probe_read_kernel(&keys, sizeof keys, &thread->call_site_keys);
    __u64 index = find_call_site(&keys, call_site_key(&user));
    if (index < CALL_SITES) {
        bpf_probe_read_kernel(&before, sizeof before, &thread->call_sites[index].activity);
    } else {
        entry->off_cpu_samples.without_caller++;
        entry->off_cpu_samples.unread_polls +=
            call_object_of(&user) == CALL_ON_POLL_LIST && user.first_argument;
    }
    return before != ACTIVITY_OWN ? before : call;
}

/* Returns whether the thread stays in the queue. */
__noinline int sample_off_cpu(__u64 serial)
{
    struct off_cpu_entry *entry = bpf_map_lookup_elem(&off_cpu_threads, &serial);

    if (!entry) {
        __sync_fetch_and_add(&stale_off_cpu_keys, -1);
        return false;
    }
    if (!step_of(entry->step)) {
        bpf_map_delete_elem(&off_cpu_threads, &serial);
        return false;
    }

    struct task_struct *task = (void *)entry->task;
    if (!BPF_CORE_READ(task, __state) ||
        !read_kernel_word(entry->thread + offsetof(struct thread, unhooked)))
        return true;

    __u64 activity = opaque(off_cpu_activity(entry));
    if (activity < BLOCKED_ACTIVITIES)
        entry->off_cpu_samples.of[activity]++;
    return true;
}

struct sample_round {
    __u64 first;
    __u32 count;
};

static long sample_next(__u32 index, struct sample_round *round)
{
    __u64 serial = 0;

    if (bpf_map_peek_elem(&off_cpu_queue, &serial) || serial == round->first ||
        bpf_map_pop_elem(&off_cpu_queue, &serial))
        return 1;
    if (!sample_off_cpu(serial))
        return 0;
    if (bpf_map_push_elem(&off_cpu_queue, &serial, 0))
        bpf_map_delete_elem(&off_cpu_threads, &serial);
    if (!round->first)
        round->first = serial;
    return ++round->count >= OFF_CPU_SAMPLES_PER_TICK;
}

static __always_inline void sample_blocked_threads(void)
{
    if (last_off_cpu_serial)
        bpf_loop(KEYS_PER_TICK, sample_next, &(struct sample_round){0}, 0);
}
