/* What every BPF program needs: libbpf's headers, the kernel's types, and a few small helpers.
 *
 * A function that is marked __noinline and is not static is verified once, rather than at each
 * call, which keeps loading quick. The verifier then knows nothing about its arguments: it must
 * test each pointer for NULL, and is given a kernel object as a plain address. */
#pragma once

#include <stddef.h>

#include "bpf/common/quirks.bpf.h"

#include <bpf/bpf_tracing.h>

/* The kernel offers its tracing helpers only to programs that say this. */
char LICENSE[] SEC("license") = "GPL";

/* 2^64 divided by the golden ratio. A product with it has well-mixed high bits. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL
#define NS_PER_MS 1000000

static __always_inline __s64 max_s64(__s64 a, __s64 b)
{
    return a > b ? a : b;
}

static __always_inline __u64 min_u64(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

/* For a process that exits. The kernel also sets oom_mm for one that needs memory while it is
 * exiting anyway, so the signal is tested too. */
static __always_inline bool is_killed_for_memory(struct task_struct *task)
{
    struct signal_struct *group = BPF_CORE_READ(task, signal);

    return BPF_CORE_READ(group, group_exit_code) == SIGKILL && BPF_CORE_READ(group, oom_mm);
}

/* 0 if the page is not in memory: a BPF program may not wait for it. */
static __always_inline __u64 read_user_word(__u64 address)
{
    __u64 word = 0;

    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline __u64 read_kernel_word(__u64 address)
{
    __u64 word = 0;

    bpf_probe_read_kernel(&word, sizeof word, (void *)address);
    return word;
}
