/* A job's peak memory, however briefly it lasts. A peak ends when memory is given back, so these
 * programs run just before that: as pages are unmapped, or cut from a file in memory. */
#include <linux/magic.h>

#include "bpf/common/member.bpf.h"
#include "bpf/memory/gauge.bpf.h"
#include "bpf/memory/meter.bpf.h"

const volatile __u32 memory_layer_bit;
const volatile bool kernel_charges_huge_pages;

struct step_memory step_memories[STEP_SLOTS];

/* Kept with a process's main thread. Amounts are in pages. */
struct process_memory {
    __u32 step;
    bool ended;
    __s64 mapped;    /* private, shared and huge, at the last update */
    __s64 inherited; /* private ones at fork; they count as the parent's */
    __s64 held;      /* its part of its step's */
    __s64 huge;      /* its part of its gauges' */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct process_memory);
} processes SEC(".maps");

static __always_inline struct process_memory *process_of(struct task_struct *task)
{
    return bpf_task_storage_get(&processes, task->group_leader, NULL, 0);
}

/* NULL once the step has ended. */
static __always_inline struct step_memory *step_memory_of(const struct process_memory *process)
{
    __u64 slot = opaque(process->step) % STEP_SLOTS;

    return step_of(process->step) ? &step_memories[slot] : NULL;
}

/* Stores a new amount and returns the change. Two threads that race each get a part of it. */
static __always_inline __s64 take_change(__s64 *amount, __s64 now)
{
    return now == *amount ? 0 : now - __sync_lock_test_and_set(amount, now);
}

/* Only one process's shared pages count for the step, since the others may map the same ones. */
static __always_inline void account(struct task_struct *task, struct process_memory *process,
                                    __s64 private, __s64 shared, __s64 huge)
{
    struct step_memory *step = step_memory_of(process);
    __s64 change = take_change(&process->held, max_s64(private - process->inherited, 0) + huge);

    process->mapped = private + shared + huge;
    if (step) {
        __s64 held = __sync_fetch_and_add(&step->held, change) + change;

        peak_raise(&step->recent_peak, max_s64(held, private) + shared);
    }
    read_gauges(cgroup_of_task(task), true,
                kernel_charges_huge_pages ? 0 : take_change(&process->huge, huge));
}

static __always_inline void update_process(struct task_struct *task, struct process_memory *process,
                                           struct mm_struct *mm)
{
    __s64 private = RESIDENT_PAGES_FAST(mm, MM_ANONPAGES),
          shared = RESIDENT_PAGES_FAST(mm, MM_SHMEMPAGES);
    __s64 huge = huge_pages(mm);

    if (private + shared + huge != process->mapped)
        account(task, process, private, shared, huge);
}

/* Fires when a count of resident pages changes, before the pages are freed. During fork and exec
 * `mm` is not the task's own, so only the cgroup is read. An exiting task has already cleared
 * task->mm, but `mm` is still its own.
 *
 * This runs on every page fault of the node. The kernel's counts move in batches of 32 pages or
 * more, so most runs find them as the CPU last saw them, and leave before any lookup. */
SEC("tp_btf/rss_stat")
int BPF_PROG(memory_resident, struct mm_struct *mm)
{
    struct memory_cpu *cpu = count_run();
    __s64 mapped = RESIDENT_PAGES_FAST(mm, MM_ANONPAGES) + RESIDENT_PAGES_FAST(mm, MM_SHMEMPAGES) +
                   huge_pages(mm);

    if (mapped == cpu->last_mapped && (__u64)mm == cpu->last_mm)
        return 0;
    cpu->last_mapped = mapped;
    cpu->last_mm = (__u64)mm;

    __u64 began_ns = begin_work(cpu);
    struct task_struct *task = bpf_get_current_task_btf();
    struct process_memory *process = process_of(task);

    if (process && !process->ended && (mm == task->mm || task->flags & PF_EXITING))
        update_process(task, process, mm);
    else if (process)
        read_gauges(cgroup_of_task(task), true, 0);
    return end_work(cpu, began_ns);
}

/* hugetlb pages are not counted as resident. This fires as munmap begins. */
SEC("tp_btf/ma_write")
int BPF_PROG(memory_unmap)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct mm_struct *mm = task->mm;
    struct process_memory *process = mm && huge_pages(mm) ? process_of(task) : NULL;

    count_run();
    if (process && !process->ended)
        update_process(task, process, mm);
    return 0;
}

/* Files in /dev/shm, memfds and shared memory cannot be dropped, so they count as memory. */
static __always_inline bool is_cache(struct folio *folio)
{
    unsigned long file_system = folio->mapping->host->i_sb->s_magic;

    return file_system != TMPFS_MAGIC && file_system != HUGETLBFS_MAGIC;
}

SEC("tp_btf/mm_filemap_add_to_page_cache")
int BPF_PROG(memory_cache_add, struct folio *folio)
{
    struct memory_cpu *cpu = count_run();
    __u64 began_ns = begin_work(cpu);

    if (is_cache(folio))
        count_cache(folio, true);
    return end_work(cpu, began_ns);
}

SEC("tp_btf/mm_filemap_delete_from_page_cache")
int BPF_PROG(memory_cache_delete, struct folio *folio)
{
    struct memory_cpu *cpu = count_run();
    __u64 began_ns = begin_work(cpu);

    if (is_cache(folio))
        count_cache(folio, false);
    else
        read_gauges(cgroup_of_owner(owner_of_folio(folio)), true, 0);
    return end_work(cpu, began_ns);
}

/* Not attached: the collector runs it, because cgroup v1 has no file with this figure. */
SEC("raw_tp")
int BPF_PROG(memory_read_slab, __u64 index)
{
    struct gauge *gauge = &gauges[index % MAX_GAUGES];

    gauge->slab_bytes = reclaimable_slab_bytes(gauge->cgroup);
    return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(memory_new_cgroup)
{
    __sync_fetch_and_add(&generation, 1);
    return 0;
}

static __always_inline void begin_process(struct task_struct *task, __s64 inherited)
{
    struct member *member = counted_member_of(task, memory_layer_bit);

    if (!member)
        return;

    struct process_memory *process =
        bpf_task_storage_get(&processes, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!process) {
        step_lose_event(member->step);
        return;
    }
    process->step = member->step;
    process->inherited = inherited;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(memory_fork, struct task_struct *parent, struct task_struct *child)
{
    struct mm_struct *mm = child->mm;

    if (mm && child->pid == child->tgid)
        begin_process(child, RESIDENT_PAGES_FAST(mm, MM_ANONPAGES));
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(memory_exec, struct task_struct *task)
{
    begin_process(task, 0);
    return 0;
}

/* If the main thread goes first, the next update counts the process's memory again. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(memory_exit, struct task_struct *task)
{
    struct process_memory *process = process_of(task);
    struct signal_struct *signal = task->signal;
    struct mm_struct *mm = task->mm;
    bool is_main = task->pid == task->tgid;

    if (!process)
        return 0;

    struct step_memory *step = step_memory_of(process);
    if (step && is_main && is_killed_for_memory(task)) {
        __sync_fetch_and_add(&step->oom_kills, 1);
        step->allocated_by_killed = max_s64(step->allocated_by_killed, signal->oom_mm->data_vm);
    }
    if (mm && !process->ended)
        update_process(task, process, mm);
    if (signal->live.counter == 0)
        process->ended = true;
    if (is_main || process->ended)
        account(task, process, 0, 0, 0);
    return 0;
}
