/* A step's peak memory without page cache, however briefly it lasts and with or without a cgroup.
 * Memory grows only while a task runs, so it is looked at with each sample and as a task blocks.
 * Where pages may be shared between processes, the figure errs low. */
#pragma once

#include "bpf/time.h"
#include "bpf/time_kernel.bpf.h"

enum page_kind {
    FILE_PAGES = 0,
    PRIVATE_PAGES = 1,
    SHARED_PAGES = 3,
};

/* Kept with a process's main thread. */
struct process_memory {
    __s64 charged_pages;   /* its part of the step's private pages */
    __s64 inherited_pages; /* at fork; they are charged to the parent */
    /* At the last look. */
    __s64 private_pages, growth_pages, other_pages, high_water_pages;
};

/* The verifier of 6.1 cannot follow a plain pointer into its array of counters. */
#define RESIDENT_PAGES(mm, kind)                                \
    ({                                                          \
        struct mm_struct___time_before_6_2 *old = (void *)(mm); \
        bpf_core_field_exists(old->rss_stat.count)              \
            ? BPF_CORE_READ(old, rss_stat.count[kind].counter)  \
            : (mm)->rss_stat[kind].count;                       \
    })

static __always_inline __s64 larger(__s64 a, __s64 b)
{
    return a > b ? a : b;
}

/* Returns the step's private pages. */
static __always_inline __s64 memory_charge(struct time_step *step, struct process_memory *memory,
                                           __s64 private_pages)
{
    __s64 own = larger(private_pages - memory->inherited_pages, 0);

    if (own == memory->charged_pages)
        return step->private_pages;

    __s64 change = own - __sync_lock_test_and_set(&memory->charged_pages, own);
    return __sync_fetch_and_add(&step->private_pages, change) + change;
}

/* Memory that came and went since the last look shows in the kernel's high-water mark, but so does
 * a mapped file. It counts as far as private memory was already seen to be growing. */
static __always_inline __s64 missed_top(const struct process_memory *memory, __s64 high_water_pages,
                                        __s64 other_pages)
{
    __s64 by_mark = high_water_pages - larger(other_pages, memory->other_pages);
    __s64 by_growth = memory->private_pages + 2 * memory->growth_pages;

    if (high_water_pages == memory->high_water_pages)
        return 0;
    return by_mark < by_growth ? by_mark : by_growth;
}

static __always_inline void memory_look(struct time_step *step, struct process_memory *memory,
                                        struct mm_struct___time *mm)
{
    __s64 private_pages = RESIDENT_PAGES(mm, PRIVATE_PAGES);
    __s64 shared_pages = RESIDENT_PAGES(mm, SHARED_PAGES);
    __s64 other_pages = RESIDENT_PAGES(mm, FILE_PAGES) + shared_pages;
    __s64 high_water_pages = mm->hiwater_rss;
    __s64 top = larger(private_pages, missed_top(memory, high_water_pages, other_pages));

    /* Only this process's shared pages count, since the others may map the same ones. Two CPUs
     * may race for the peak; the next look makes up for it. */
    __s64 step_pages = larger(memory_charge(step, memory, top), top) + shared_pages;

    if (step_pages > step->peak_pages)
        step->peak_pages = step_pages;
    memory_charge(step, memory, private_pages);
    memory->growth_pages = larger(private_pages - memory->private_pages, 0);
    memory->private_pages = private_pages;
    memory->other_pages = other_pages;
    memory->high_water_pages = high_water_pages;
}
