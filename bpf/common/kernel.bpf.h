/* The first include of every BPF program, and the kernel types that several of them read.
 *
 * Only the members in use are declared, and libbpf finds their offsets in the running kernel, so
 * the build host needs no BTF. A layer that reads more declares a flavour in its own header, such
 * as `struct task_struct___io`, between the same two pragmas, and casts to it.
 *
 * Test for members, never for whole types: libbpf looks for a missing type in the kernel's modules,
 * which takes a capability that the collector has given up. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* The kernel offers its tracing helpers only to programs that say this. */
char LICENSE[] SEC("license") = "GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
    int pid; /* the thread; both are numbers of the initial PID namespace */
    int tgid;
    char comm[16];
    struct task_struct *group_leader;
    struct mm_struct *mm;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct bpf_iter__task_file {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    __u32 fd;
    struct file *file;
};

#pragma clang attribute pop

/* Hides what the compiler knows of a value, so that a check of its bounds stays for the verifier.
 * That of Linux 6.1 loses track of them in 32-bit arithmetic. */
static __always_inline __u64 opaque(__u64 value)
{
    asm volatile("" : "+r"(value));
    return value;
}

static __always_inline __s64 larger(__s64 a, __s64 b)
{
    return a > b ? a : b;
}
