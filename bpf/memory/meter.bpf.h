/* What the memory programs cost profiled processes, on each CPU. They run on every page fault,
 * where a lookup or a reading of the clock would cost more than they do. So one run in
 * METERED_ONE_IN is looked at and stands for the others, and likewise one in so many of the runs
 * that go on to real work is timed. */
#pragma once

#include "bpf/common/member.bpf.h"
#include "bpf/memory/memory.h"

enum {
    METERED_ONE_IN = 61 /* a prime, so as not to fall in step with the kernel's batches */
};

struct memory_cpu memory_cpus[METERED_CPUS] __attribute__((aligned(64)));

static __always_inline bool is_metered(__u64 *skipped)
{
    if (++*skipped < METERED_ONE_IN)
        return false;
    *skipped = 0;
    return any_member_of(bpf_get_current_task_btf()) != NULL;
}

static __always_inline struct memory_cpu *count_run(void)
{
    struct memory_cpu *cpu = &memory_cpus[opaque(bpf_get_smp_processor_id()) % METERED_CPUS];

    if (is_metered(&cpu->skipped_runs))
        cpu->runs += METERED_ONE_IN;
    return cpu;
}

/* Returns the time for end_work; 0 if this work is not timed. */
static __always_inline __u64 begin_work(struct memory_cpu *cpu)
{
    return is_metered(&cpu->skipped_works) ? bpf_ktime_get_ns() : 0;
}

static __always_inline int end_work(struct memory_cpu *cpu, __u64 began_ns)
{
    if (began_ns)
        cpu->work_ns += METERED_ONE_IN * (bpf_ktime_get_ns() - began_ns);
    return 0;
}
