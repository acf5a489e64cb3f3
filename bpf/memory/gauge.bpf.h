/* The peak of a memory cgroup without its page cache.
 *
 * The kernel keeps an exact count of all that it charges to a cgroup, but its count of the page
 * cache lags by seconds. So a gauge counts the cache itself, and takes the difference. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/memory/memory.h"

enum {
    GAUGES_OF_A_CGROUP = 2, /* a step's and a job's */
    MAX_CGROUP_DEPTH = 16,
    CACHE_PAGES_PER_READING = 256,
    MEMCG_DATA_FLAGS = 0x7, /* the low bits of folio.memcg_data */
};

struct gauge gauges[MAX_GAUGES];
/* Rises with each change to gauge_numbers, and with each new cgroup. */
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
    struct gauge_ref {
        __u64 cgroup; /* its address; 0 for none */
        __u64 number;
    } refs[GAUGES_OF_A_CGROUP];
};

/* Caches search_gauges, by the address of a cgroup or of a folio's owner. A new cgroup may reuse an
 * address, so an entry is valid only in its own generation. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_GAUGES);
    __type(key, __u64);
    __type(value, struct gauge_list);
} gauge_lists SEC(".maps");

static __always_inline __u64 cgroup_of_task(struct task_struct *task)
{
    struct css_set *set = task->cgroups;
    struct cgroup_subsys_state **all = (void *)set + bpf_core_field_offset(set->subsys);

    return read_kernel_word(
        (__u64)(all + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id)));
}

/* What the folio is charged to; see cgroup_of_owner. */
static __always_inline __u64 owner_of_folio(struct folio *folio)
{
    return folio->memcg_data & ~(__u64)MEMCG_DATA_FLAGS;
}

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
            list->refs[1] = list->refs[0];
            list->refs[0] = (struct gauge_ref){(__u64)cgroup, *number};
        }
        cgroup = BPF_CORE_READ(cgroup, parent);
    }
    return 0;
}

static __always_inline void find_gauges(__u64 address, bool is_owner, struct gauge_list *list)
{
    struct gauge_list *known = bpf_map_lookup_elem(&gauge_lists, &address);

    if (known && known->generation == generation) {
        *list = *known;
        return;
    }
    search_gauges(is_owner ? cgroup_of_owner(address) : address, list);
    bpf_map_update_elem(&gauge_lists, &address, list, BPF_ANY);
}

/* NULL past the end of the list. */
static __always_inline struct gauge *gauge_at(const struct gauge_ref *ref)
{
    return ref->cgroup ? &gauges[ref->number % MAX_GAUGES] : NULL;
}

/* Raises the gauge's peak to the cgroup's charge less its page cache.
 *
 * The watermark is the kernel's own peak of the charge. If it has risen, a peak came and went since
 * the last reading, and is used in place of the present charge. The cache was then about what it is
 * now, because a reading is taken after every CACHE_PAGES_PER_READING pages of change. The cache is
 * read before and after the charge, and the larger value is used, so that a race errs low. */
static __always_inline void read_gauge(struct gauge *gauge, struct mem_cgroup *cgroup,
                                       bool may_be_at_peak)
{
    __s64 cache_before = gauge_cache(gauge);
    __s64 watermark = BPF_CORE_READ(cgroup, memory.watermark);
    __s64 charged = may_be_at_peak ? BPF_CORE_READ(cgroup, memory.usage.counter) : 0;

    if (watermark > gauge->watermark) {
        if (gauge->watermark) /* else it may be from before the gauge */
            charged = watermark;
        gauge->watermark = watermark;
        gauge->cgroup = (__u64)cgroup;
    }
    if (charged)
        peak_raise(&gauge->recent_peak,
                   charged - max_s64(cache_before, gauge_cache(gauge)) + gauge->huge);
}

/* Reads the gauges at and above a cgroup. Huge pages are added before the reading and taken off
 * after it, so that the peak includes them either way. */
__noinline int read_gauges(__u64 cgroup, bool may_be_at_peak, __s64 huge_change)
{
    struct gauge_list list = {};

    find_gauges(cgroup, false, &list);
    for (int i = 0; i < GAUGES_OF_A_CGROUP; i++) {
        struct gauge *gauge = gauge_at(&list.refs[i]);

        if (!gauge)
            break;
        if (huge_change > 0)
            gauge->peak_huge = max_s64(
                gauge->peak_huge, __sync_fetch_and_add(&gauge->huge, huge_change) + huge_change);
        read_gauge(gauge, (void *)list.refs[i].cgroup, may_be_at_peak);
        if (huge_change < 0)
            __sync_fetch_and_add(&gauge->huge, huge_change);
    }
    return 0;
}

/* Pages that leave the cache stay charged for a moment. The charge less the cache is then too high,
 * so a reading from here uses only the watermark. */
static __always_inline void count_cache(struct folio *folio, bool added)
{
    __u64 owner = owner_of_folio(folio), pages = folio_pages(folio);
    struct gauge_list list = {};
    bool reading_is_due = false;

    find_gauges(owner, true, &list);
    for (int i = 0; i < GAUGES_OF_A_CGROUP; i++) {
        struct gauge *gauge = gauge_at(&list.refs[i]);

        if (!gauge)
            break;

        __u64 before =
            __sync_fetch_and_add(added ? &gauge->cache_added : &gauge->cache_removed, pages);
        reading_is_due |= before % CACHE_PAGES_PER_READING + pages >= CACHE_PAGES_PER_READING;
    }
    if (reading_is_due)
        read_gauges(cgroup_of_owner(owner), false, 0);
}
