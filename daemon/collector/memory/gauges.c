#include "daemon/collector/memory/gauges.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "memory.skel.h"

/* The kernel updates a cgroup's statistics at least this often. */
#define STATISTICS_LAG_US (2 * US_PER_S)

enum {
    SMALL_CHANGE_PAGES = 256 /* allows for a growing log file */
};

static void set_cache(struct gauge *counts, int64_t bytes)
{
    __atomic_add_fetch(&counts->cache_removed, gauge_cache(counts) - bytes / getpagesize(),
                       __ATOMIC_RELAXED);
}

/* Makes the BPF programs look up each task's gauges again. */
static void new_generation(struct memory_bpf *bpf)
{
    __atomic_add_fetch(&bpf->bss->generation, 1, __ATOMIC_SEQ_CST);
}

static bool publish(struct memory_bpf *bpf, __u32 number, uint64_t id)
{
    if (bpf_map_update_elem(bpf_map__fd(bpf->maps.gauge_numbers), &id, &number, BPF_ANY) < 0)
        return false;
    new_generation(bpf);
    return true;
}

struct cgroup_gauge *gauge_open(struct gauge_table *table, struct kernel_files *files,
                                const struct memory_cgroup *cgroup)
{
    struct cgroup_gauge **gauges = table->gauges;
    struct stat folder;
    uint64_t id = stat(cgroup->path, &folder) == 0 ? folder.st_ino : 0;
    __u32 unused = MAX_GAUGES;

    for (__u32 number = MAX_GAUGES; number-- > 0;) {
        if (!gauges[number]) {
            unused = number;
        } else if (gauges[number]->id == id) {
            gauges[number]->references++;
            return gauges[number];
        }
    }

    int64_t cache_bytes = memory_cgroup_cache_bytes(cgroup, files);
    if (!id || !known(cache_bytes) || unused == MAX_GAUGES)
        return NULL;

    struct gauge *counts = &table->bpf->bss->gauges[unused];
    *counts = (struct gauge){0};
    set_cache(counts, cache_bytes);
    if (!publish(table->bpf, unused, id))
        return NULL;
    gauges[unused] = xcalloc(1, sizeof **gauges);
    *gauges[unused] = (struct cgroup_gauge){.counts = counts,
                                            .cgroup = *cgroup,
                                            .id = id,
                                            .references = 1,
                                            .cache_at_check = gauge_cache(counts)};
    return gauges[unused];
}

void gauge_close(struct gauge_table *table, struct cgroup_gauge *gauge)
{
    if (!gauge || --gauge->references)
        return;
    bpf_map_delete_elem(bpf_map__fd(table->bpf->maps.gauge_numbers), &gauge->id);
    new_generation(table->bpf);
    table->gauges[gauge->counts - table->bpf->bss->gauges] = NULL;
    free(gauge);
}

/* The cache may grow or shrink while the file is read. Subtract the larger of its sizes before and
 * after, so that page cache is not counted as the job's memory. */
static void read_charge(struct cgroup_gauge *gauge, struct kernel_files *files)
{
    int64_t cache_before = gauge_cache(gauge->counts);
    int64_t charged_bytes = memory_cgroup_charged_bytes(&gauge->cgroup, files);

    if (known(charged_bytes))
        peak_raise(&gauge->counts->recent_peak,
                   charged_bytes / getpagesize() + gauge->counts->huge -
                       value_max(cache_before, gauge_cache(gauge->counts)));
}

/* Cgroup v1 has an exact count of all kernel memory, but the statistic for the slab may be seconds
 * old, in which a walk over files adds 100 MB. The rest of the kernel's memory (page tables,
 * stacks) changes far less. So that rest is taken to be the least count of the last few seconds
 * less the statistic, and whatever is beyond it now is slab. */
static int64_t slab_in_version_1(struct gauge_table *table, struct cgroup_gauge *gauge,
                                 int64_t kernel_bytes)
{
    __u64 index = gauge->counts - table->bpf->bss->gauges;
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &index, .ctx_size_in = sizeof index);
    int64_t *least = gauge->least_kernel_bytes, now_us = clock_monotonic_us();

    if (now_us - gauge->least_since_us > STATISTICS_LAG_US) {
        gauge->least_since_us = now_us;
        least[1] = least[0];
        least[0] = kernel_bytes;
    }
    least[0] = value_min(least[0], kernel_bytes);
    if (bpf_prog_test_run_opts(bpf_program__fd(table->bpf->progs.memory_read_slab), &run) < 0)
        return 0;
    return kernel_bytes -
           value_max(value_min(least[0], least[1]) - value_max(gauge->counts->slab_bytes, 0), 0);
}

static void read_slab(struct gauge_table *table, struct cgroup_gauge *gauge,
                      struct kernel_files *files)
{
    int64_t bytes = memory_cgroup_kernel_bytes(&gauge->cgroup, files);

    if (!known(bytes))
        return;
    gauge->slab =
        (gauge->cgroup.unified ? bytes : slab_in_version_1(table, gauge, bytes)) / getpagesize();
    gauge->peak_slab = value_max(gauge->peak_slab, gauge->slab);
}

/* The slab is known only at each call, and not at the moment of the peak. Taking off the larger of
 * its sizes before and after is right when the slab alone changes. A brief peak of other memory may
 * come out too low by that change, but never below `mapped`; and `peak` plus `peak_slab` is always
 * an upper bound. */
int64_t gauge_take_peak(struct gauge_table *table, struct cgroup_gauge *gauge,
                        struct kernel_files *files, int64_t mapped)
{
    int64_t slab_before = gauge->slab;

    read_charge(gauge, files);

    int64_t with_slab = __atomic_exchange_n(&gauge->counts->recent_peak, 0, __ATOMIC_RELAXED);
    read_slab(table, gauge, files);

    int64_t pages =
        value_max(with_slab - value_max(slab_before, gauge->slab), value_min(with_slab, mapped));
    gauge->peak = value_max(gauge->peak, pages);
    return pages;
}

void gauge_check(struct cgroup_gauge *gauge, struct kernel_files *files)
{
    int64_t cache_bytes = memory_cgroup_cache_bytes(&gauge->cgroup, files);

    if (known(cache_bytes) &&
        llabs(gauge_cache(gauge->counts) - gauge->cache_at_check) < SMALL_CHANGE_PAGES)
        set_cache(gauge->counts, cache_bytes);
    gauge->cache_at_check = gauge_cache(gauge->counts);
}
