/* What blocked threads wait for while the scheduler's hooks are away.
 *
 * Such threads stand in a queue, and each tick of each CPU's timer glances at the next few. That
 * takes no wake-up and no lock of the job's. It has only the addresses of a thread and its storage,
 * so all reads are of the kind that cannot fault. The stack is out of reach: the library that asked
 * for a wait is known only where the hooks have seen the thread block before. */
#pragma once

#include "bpf/time/suspension.bpf.h"
#include "bpf/time/syscall.bpf.h"

enum {
    GLANCES_PER_TICK = 4,
    TURNS_PER_TICK = 16,
    /* Beyond this many in the queue that have ended, a thread must run for a while to join it. */
    MAX_STALE_WATCHES = 64,
};

struct watch {
    __u64 task, registers, thread; /* addresses */
    __u32 step;
    struct glances glances;
};

/* By serial. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct watch);
} watches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __type(value, __u64);
} watch_queue SEC(".maps");

/* What one step may hold of `watches`; twice this with main threads, and a user thrice. */
const volatile __u32 watch_quota;

__u64 last_watch;
__s64 stale_watches;

static const struct watch no_watch;

static __always_inline struct watch *watch_of(const struct thread *thread)
{
    __u64 serial = thread->watch;

    return serial ? bpf_map_lookup_elem(&watches, &serial) : NULL;
}

/* If there is no room, the thread's waits are reported without glances. */
static __noinline void watch_begin(struct task_struct *task, struct thread *thread,
                                   const struct member *member)
{
    if (!thread->unhooked || member->foreign || watch_of(thread))
        return;

    struct step_slot *step = step_of(member->step);
    if (!is_within_quota(step, SHARED_WATCHES, (task->pid == task->tgid ? 2L : 1L) * watch_quota,
                         3L * watch_quota))
        return;

    __u64 serial = thread->watch = __sync_fetch_and_add(&last_watch, 1) + 1;
    bpf_map_update_elem(&watches, &serial, &no_watch, BPF_NOEXIST);

    struct watch *watch = bpf_map_lookup_elem(&watches, &serial);
    if (!watch)
        return;
    watch->task = (__u64)task;
    watch->registers = bpf_task_pt_regs(task);
    watch->thread = (__u64)thread;
    watch->step = member->step;
    if (bpf_map_push_elem(&watch_queue, &serial, 0))
        bpf_map_delete_elem(&watches, &serial);
    else
        hold(step, SHARED_WATCHES, 1);
}

static __always_inline void watch_end(struct thread *thread, const struct member *member)
{
    __u64 serial = thread->watch;

    if (serial && !bpf_map_delete_elem(&watches, &serial)) {
        __sync_fetch_and_add(&stale_watches, 1);
        hold(step_of(member->step), SHARED_WATCHES, -1);
    }
    thread->watch = 0;
}

/* Those since the last report; if there were none, that report's stand. */
static __always_inline void take_glances(struct thread *thread, struct glances *glances)
{
    struct watch *watch = watch_of(thread);
    __u32 count = 0;

    for (int i = 0; watch && i < BLOCKED_ACTIVITIES; i++)
        count |= watch->glances.of[i];
    if (watch && count) {
        thread->last_glances = watch->glances;
        watch->glances = (struct glances){0};
    }
    *glances = thread->last_glances;
}

static __always_inline enum activity glimpsed_activity(struct watch *watch)
{
    struct task_struct *task = (void *)watch->task;
    struct thread *thread = (void *)watch->thread;
    struct user_context user;
    struct call_site_keys keys;
    __u32 before = ACTIVITY_OWN;

    if (is_stopped(task) || is_frozen(task))
        return ACTIVITY_OWN;
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        return ACTIVITY_FILE;
    read_context_of(watch->task, watch->registers, &user);

    enum activity call = blocked_call_activity(watch->task, &user, false);
    if (call == ACTIVITY_FILE)
        return ACTIVITY_FILE;

    bpf_probe_read_kernel(&keys, sizeof keys, &thread->call_site_keys);
    __u64 place = find_call_site(&keys, call_site_key(&user));
    if (place < CALL_SITES) {
        bpf_probe_read_kernel(&before, sizeof before, &thread->call_sites[place].activity);
    } else {
        watch->glances.without_caller++;
        watch->glances.unread_polls +=
            call_object_of(&user) == CALL_ON_POLL_LIST && user.first_argument;
    }
    return before != ACTIVITY_OWN ? before : call;
}

/* Returns whether the watch goes on. */
__noinline int glance(__u64 serial)
{
    struct watch *watch = bpf_map_lookup_elem(&watches, &serial);

    if (!watch) {
        __sync_fetch_and_add(&stale_watches, -1);
        return false;
    }
    if (!step_of(watch->step)) {
        bpf_map_delete_elem(&watches, &serial);
        return false;
    }

    struct task_struct *task = (void *)watch->task;
    if (!BPF_CORE_READ(task, __state) ||
        !read_kernel_word(watch->thread + offsetof(struct thread, unhooked)))
        return true;

    __u64 activity = opaque(glimpsed_activity(watch));
    if (activity < BLOCKED_ACTIVITIES)
        watch->glances.of[activity]++;
    return true;
}

struct glance_round {
    __u64 first;
    __u32 count;
};

static long take_turn(__u32 turn, struct glance_round *round)
{
    __u64 serial = 0;

    if (bpf_map_peek_elem(&watch_queue, &serial) || serial == round->first ||
        bpf_map_pop_elem(&watch_queue, &serial))
        return 1;
    if (!glance(serial))
        return 0;
    if (bpf_map_push_elem(&watch_queue, &serial, 0))
        bpf_map_delete_elem(&watches, &serial);
    if (!round->first)
        round->first = serial;
    return ++round->count >= GLANCES_PER_TICK;
}

static __always_inline void glance_at_next_threads(void)
{
    if (last_watch)
        bpf_loop(TURNS_PER_TICK, take_turn, &(struct glance_round){0}, 0);
}
