/* What the memory programs share with the collector. Amounts are in pages. */
#pragma once

#include "bpf/common/member.h"

enum {
    MAX_GAUGES = 2 * STEP_SLOTS, /* each step's cgroup, and its job's */
};

/* One memory cgroup, with all that are below it. The collector clears each `recent_peak` as it
 * takes it. */
struct gauge {
    __s64 recent_peak;                /* of all that is charged to it but page cache, plus `huge` */
    __s64 cache_added, cache_removed; /* the latter starts at minus what was there before */
    __s64 huge, peak_huge;            /* hugetlb pages, where the kernel does not charge them */
    __s64 watermark;  /* the kernel's own peak, with page cache, when it was last read */
    __u64 cgroup;     /* its address, from the first reading on */
    __s64 slab_bytes; /* the answer of memory_read_slab */
};

/* The sum over a step's processes, which is known even without a cgroup. */
struct step_memory {
    __s64 recent_peak;
    __s64 held;
    __u64 oom_kills;
    __s64 allocated_by_killed; /* the most by one process, touched or not */
};

/* Each CPU has a cache line of its own. */
struct memory_cpu {
    __u64 runs, work_ns, skipped_runs, skipped_works; /* see meter.bpf.h */
    __u64 last_mm;     /* the address space that memory_resident last saw here */
    __s64 last_mapped; /* and its pages then */
    __u64 unused[2];
};

static inline __s64 gauge_cache(const volatile struct gauge *gauge)
{
    return gauge->cache_added - gauge->cache_removed;
}

static inline void peak_raise(__s64 *peak, __s64 pages)
{
    if (pages > *peak)
        *peak = pages;
}
