/* The peak of a memory cgroup without its page cache.
 *
 * The kernel keeps an exact count of all that it charges to a cgroup, but its count of the page
 * cache lags by seconds. So a gauge counts the cache itself, and takes the difference. */
#pragma once

#include "bpf/memory.h"
#include "bpf/memory_kernel.bpf.h"

enum {
    GAUGES_OF_A_CGROUP = 2, /* a step's and a job's */
    MAX_CGROUP_DEPTH = 16,
};

struct gauge gauges[MAX_GAUGES];
/* Rises with each change to gauge_numbers. */
__u64 generation;

/* By the cgroup's ID, which is the inode of its folder. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_GAUGES);
    __type(key, __u64);
    __type(value, __u32);
} gauge_numbers SEC(".maps");

/* The gauges at and above one cgroup. Each `cgroup` lives as long as that one does. */
struct gauge_list {
    __u64 generation;
    struct gauge_place {
        __u64 cgroup; /* its address; 0 for none */
        __u64 number;
    } places[GAUGES_OF_A_CGROUP];
};

/* By the cgroup's serial number, which is never reused. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_GAUGES);
    __type(key, __u64);
    __type(value, struct gauge_list);
} gauge_lists SEC(".maps");

__noinline int search_gauges(__u64 address, struct gauge_list *list)
{
    struct cgroup_subsys_state *cgroup = (void *)address;

    if (!list)
        return 0;
    *list = (struct gauge_list){.generation = generation};
    for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
        __u64 id = BPF_CORE_READ(cgroup, cgroup, kn, id);
        __u32 *number = bpf_map_lookup_elem(&gauge_numbers, &id);

        if (number) {
            list->places[1] = list->places[0];
            list->places[0] = (struct gauge_place){(__u64)cgroup, *number};
        }
        cgroup = BPF_CORE_READ(cgroup, parent);
    }
    return 0;
}

static __always_inline void find_gauges(struct cgroup_subsys_state *cgroup, struct gauge_list *list)
{
    __u64 serial = BPF_CORE_READ(cgroup, serial_nr);
    struct gauge_list *known = bpf_map_lookup_elem(&gauge_lists, &serial);

    if (known && known->generation == generation) {
        *list = *known;
        return;
    }
    search_gauges((__u64)cgroup, list);
    bpf_map_update_elem(&gauge_lists, &serial, list, BPF_ANY);
}

/* A watermark that has risen gives a peak which came and went since the last reading. The cache
 * was then what it is now, since each change to it comes with a reading. */
static __always_inline void read_gauge(struct gauge *gauge, struct mem_cgroup *cgroup,
                                       bool may_be_at_peak)
{
    __s64 cache_before = *(volatile __s64 *)&gauge->cache;
    __s64 watermark = BPF_CORE_READ(cgroup, memory.watermark);
    __s64 charged = may_be_at_peak ? BPF_CORE_READ(cgroup, memory.usage.counter) : 0;

    if (watermark > gauge->watermark) {
        if (gauge->watermark) /* else it may be from before the gauge */
            charged = watermark;
        gauge->watermark = watermark;
    }
    if (charged)
        peaks_raise(&gauge->peaks, charged - larger(cache_before, gauge->cache) + gauge->huge);
}

/* Adds to the counts of the cgroup's gauges, and reads them. Pages that leave the cache stay
 * charged for a moment, so a change to the cache is no time to take the charge for a peak. */
__noinline int update_gauges(__u64 cgroup, __s64 cache_change, __s64 huge_change)
{
    struct gauge_list list = {};

    find_gauges((void *)cgroup, &list);
    for (int i = 0; i < GAUGES_OF_A_CGROUP; i++) {
        __u64 number = opaque(list.places[i].number);

        if (!list.places[i].cgroup || number >= MAX_GAUGES)
            break;

        struct gauge *gauge = &gauges[number];
        if (cache_change > 0) {
            __sync_fetch_and_add(&gauge->cache, cache_change);
            __sync_fetch_and_add(&gauge->cache_added, cache_change);
        }
        if (huge_change > 0)
            gauge->peak_huge = larger(
                gauge->peak_huge, __sync_fetch_and_add(&gauge->huge, huge_change) + huge_change);
        read_gauge(gauge, (void *)list.places[i].cgroup, !cache_change);
        if (cache_change < 0)
            __sync_fetch_and_add(&gauge->cache, cache_change);
        if (huge_change < 0)
            __sync_fetch_and_add(&gauge->huge, huge_change);
    }
    return 0;
}
