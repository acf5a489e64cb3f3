/* A gauge is the BPF programs' count of one memory cgroup: its page cache, and the peak of the rest
 * of its memory. Steps of one job share the gauge of the job's cgroup. */
#pragma once

#include "bpf/memory/memory.h"
#include "daemon/collector/memory/memory_cgroup.h"

struct cgroup_gauge {
    struct gauge *counts; /* shared with the programs */
    struct memory_cgroup cgroup;
    uint64_t id;
    size_t references;
    int64_t cache_at_check;
    /* In pages. The slab is the kernel's reclaimable memory: dentries, inodes and buffer heads. */
    int64_t peak, slab, peak_slab;
    /* In version 1: since least_since_us, and in the period before. */
    int64_t least_kernel_bytes[2], least_since_us;
};

struct gauge_table {
    struct memory_bpf *bpf;
    struct cgroup_gauge *gauges[MAX_GAUGES]; /* numbered as in the BPF programs; NULL if unused */
};

/* NULL if the cgroup has no memory controller. */
struct cgroup_gauge *gauge_open(struct gauge_table *table, struct kernel_files *files,
                                const struct memory_cgroup *cgroup);
/* Does nothing with NULL. */
void gauge_close(struct gauge_table *table, struct cgroup_gauge *gauge);

/* The peak in pages since the last call, without page cache or slab; also raises `peak`. `mapped`
 * is what processes are known to have held in that time. */
int64_t gauge_take_peak(struct gauge_table *table, struct cgroup_gauge *gauge,
                        struct kernel_files *files, int64_t mapped);
/* Corrects its count of the page cache, which can drift, from memory.stat. That file lags behind,
 * so this is done only if the cache has hardly changed since the last check. */
void gauge_check(struct cgroup_gauge *gauge, struct kernel_files *files);
