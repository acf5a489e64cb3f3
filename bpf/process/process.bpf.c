/* Passes a step's membership from task to task, and reports forks, execs and resource usage.
 *
 * Usage is reported as increases, so that what the ring cannot take can be added to the step's
 * totals here instead, and nothing is counted twice. */
#include "bpf/common/member.bpf.h"
#include "bpf/process/ending.bpf.h"
#include "bpf/process/environment.bpf.h"

enum {
    MAX_PID_NAMESPACE_DEPTH = 8,
};

/* The inode of the collector's PID namespace. */
const volatile __u32 pid_namespace;

/* The pid of the task's process as the collector would see it; 0 if it would not. */
static __always_inline __u32 visible_pid(struct task_struct *task)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    struct pid *pid = BPF_CORE_READ(leader, thread_pid);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    __u32 depth = BPF_CORE_READ(pid, level);

    for (__u32 level = 0; level < MAX_PID_NAMESPACE_DEPTH && level <= depth; level++) {
        struct upid *number = (void *)(numbers + level * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 visible_parent_pid(struct task_struct *task)
{
    return visible_pid(BPF_CORE_READ(task, real_parent));
}

/* Gives the task a process of its own in the profile, if the step has room for one. */
static __always_inline void begin_process(struct task_struct *task, struct member *member,
                                          struct step_slot *step)
{
    __u64 now = bpf_ktime_get_ns();
    struct fork_event event = {
        .header = {now << PID_BITS | task->tgid, member->step, .type = PROCESS_FORK},
        .parent = member->process,
        .time_ns = now,
        .pid = visible_pid(task),
        .parent_pid = visible_parent_pid(task),
    };

    if (step->full) {
        step_lose_event(member->step);
    } else if (event_send(&event, sizeof event)) {
        member->process = event.header.process;
        member->counts_as_ancestor = false;
    }
}

static __always_inline __u64 peak_rss_pages(struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    __s64 peak = BPF_CORE_READ(task, signal, maxrss);

    if (!mm)
        return peak;

    __s64 resident = RESIDENT_PAGES(mm, MM_FILEPAGES) + RESIDENT_PAGES(mm, MM_ANONPAGES) +
                     RESIDENT_PAGES(mm, MM_SHMEMPAGES);
    return max_s64(resident, max_s64(BPF_CORE_READ(mm, hiwater_rss), peak));
}

static __always_inline void take_usage(struct task_struct *task, struct member *member,
                                       struct usage_event *event)
{
    __u64 now[USAGE_FIGURES] = {
        [USAGE_PROCESSES] = !(member->counts_as_ancestor && member->foreign),
        [USAGE_RUN_NS] = BPF_CORE_READ(task, se.sum_exec_runtime),
        [USAGE_USER_TICKS_NS] = BPF_CORE_READ(task, utime),
        [USAGE_SYSTEM_TICKS_NS] = BPF_CORE_READ(task, stime),
        [USAGE_MAJOR_FAULTS] = BPF_CORE_READ(task, maj_flt),
    };

    if (has_transfer_counts()) {
        now[USAGE_READ_BYTES] = BPF_CORE_READ(task, ioac.rchar);
        now[USAGE_WRITE_BYTES] = BPF_CORE_READ(task, ioac.wchar);
    }
    event->header = (struct event_header){member->process, member->step, .type = PROCESS_USAGE};
    for (int i = 0; i < USAGE_FIGURES; i++)
        event->increase[i] = take_increase(&member->reported[i], now[i]);
    /* A setuid program's times are no secret, since its parent learns them from wait4. Its counts
     * of bytes are: they can give away the length of a password. */
    if (member->foreign)
        event->increase[USAGE_READ_BYTES] = event->increase[USAGE_WRITE_BYTES] = 0;
}

static __always_inline void describe_process(struct task_struct *task, struct member *member,
                                             struct usage_event *event)
{
    event->peak_rss_pages = peak_rss_pages(task);
    if (!member->counts_as_ancestor && !member->foreign)
        BPF_CORE_READ_STR_INTO(&event->comm, task, group_leader, comm);
}

static __always_inline void send_usage(struct step_slot *step, struct usage_event *event)
{
    if (event_send(event, sizeof *event))
        return;
    for (int i = 0; i < USAGE_FIGURES; i++)
        __sync_fetch_and_add(&step->spilled[i], event->increase[i]);
    if (event->peak_rss_pages > step->spilled_rss_pages)
        step->spilled_rss_pages = event->peak_rss_pages;
}

struct group_search {
    const __u32 *groups;
    __u32 wanted, found;
};

static long compare_group(__u32 index, struct group_search *search)
{
    __u32 group;

    search->found = !bpf_probe_read_kernel(&group, sizeof group, search->groups + index) &&
                    group == search->wanted;
    return search->found;
}

/* A setgid program may make its group the real one and then run another. `sg` does so too, but only
 * with a group that the user is in. */
static __always_inline bool has_foreign_group(const struct cred *cred, __u32 job_gid)
{
    struct group_info *list = BPF_CORE_READ(cred, group_info);
    struct group_search search = {(void *)list + bpf_core_field_offset(list->gid),
                                  BPF_CORE_READ(cred, gid.val)};

    if (search.wanted == job_gid)
        return false;
    bpf_loop(BPF_CORE_READ(list, ngroups), compare_group, &search, 0);
    return !search.found;
}

static __always_inline bool has_foreign_credentials(struct task_struct *task,
                                                    struct linux_binprm *program,
                                                    const struct step_slot *step)
{
    const struct cred *cred = BPF_CORE_READ(task, cred);
    __u32 uid = step->uid;

    if (uid == 0)
        return false;
    /* secureexec also covers setgid programs and file capabilities. */
    return BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) ||
           BPF_CORE_READ(cred, uid.val) != uid || BPF_CORE_READ(cred, euid.val) != uid ||
           BPF_CORE_READ(cred, suid.val) != uid || BPF_CORE_READ(cred, fsuid.val) != uid ||
           has_foreign_group(cred, step->gid);
}

/* Unlike sched_process_fork, this also fires for io_uring's threads. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task)
{
    struct member *member = any_member_of(bpf_get_current_task_btf());
    struct step_slot *step = step_of_member(member);

    if (!step)
        return 0;

    struct member *child =
        bpf_task_storage_get(&members, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (!child) {
        step_lose_event(member->step);
        return 0;
    }
    bool is_thread = task->pid != task->tgid;
    child->process = member->process;
    child->foreign = member->foreign;
    child->counts_as_ancestor = member->counts_as_ancestor || !is_thread;
    child->reported[USAGE_PROCESSES] = is_thread;
    child->step = member->step;
    if (!is_thread && !child->foreign)
        begin_process(task, child, step);
    return 0;
}

/* An exec is where a task can become foreign, or stop being so. The usage so far is then sent
 * first, under the old rule for what may be shown. A task that still counts as its ancestor gets a
 * process of its own once it is not foreign. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *program)
{
    struct member *member = any_member_of(task);
    struct step_slot *step = step_of_member(member);

    if (!step)
        return 0;

    struct exec_scratch *scratch = exec_scratch();
    bool foreign = has_foreign_credentials(task, program, step);

    if (!scratch || (foreign && member->foreign && member->counts_as_ancestor))
        return 0;
    if (foreign != member->foreign) {
        struct usage_event usage = {};

        take_usage(task, member, &usage);
        send_usage(step, &usage);
        member->foreign = foreign;
    }
    if (member->counts_as_ancestor && !foreign)
        begin_process(task, member, step);
    if (member->counts_as_ancestor)
        return 0;

    struct exec_event *event = &scratch->event;
    __builtin_memset(event, 0, sizeof *event);
    event->header = (struct event_header){member->process, member->step, .type = PROCESS_EXEC};
    event->time_ns = bpf_ktime_get_ns();
    event->parent_pid = visible_parent_pid(task);
    event->foreign = foreign;
    bpf_get_current_comm(event->comm, sizeof event->comm);
    if (!foreign)
        read_variables(task);
    event_send(event, sizeof *event);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    struct member *member = any_member_of(task);
    struct step_slot *step = step_of_member(member);

    if (!step)
        return 0;

    struct usage_event event = {};

    take_usage(task, member, &event);
    describe_process(task, member, &event);
    if (BPF_CORE_READ(task, signal, live.counter) == 0) {
        bool is_task = !member->counts_as_ancestor && member->process % (1 << PID_BITS) == 0;

        event.end_ns = member->counts_as_ancestor ? 0 : bpf_ktime_get_ns();
        note_process_end(task, is_task, &step->ending, &event);
    }
    send_usage(step, &event);
    return 0;
}

/* At its exit a task has yet to be charged for its last time slice and for its teardown, which is
 * much of a short process's time. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
    struct member *member = any_member_of(task);
    struct step_slot *step = step_of_member(member);

    if (!step)
        return 0;

    struct usage_event event = {};

    take_usage(task, member, &event);
    send_usage(step, &event);
    return 0;
}

SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal, void *info, struct task_struct *target)
{
    if (!may_end_step(signal))
        return 0;

    struct step_slot *step = step_of_member(any_member_of(target));
    __u32 sender = step ? visible_pid(bpf_get_current_task_btf()) : 0;

    if (sender && sender == step->ending.slurm_pid)
        note_slurm_signal(&step->ending, signal);
    return 0;
}

SEC("iter/task")
int scan_tasks(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct member *member = task ? any_member_of(task) : NULL;
    struct usage_event event = {};

    if (!step_of_member(member))
        return 0;
    take_usage(task, member, &event);
    describe_process(task, member, &event);
    if (bpf_seq_write(context->meta->seq, &event, sizeof event))
        step_lose_event(member->step);
    return 0;
}
