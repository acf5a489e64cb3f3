/* The kernel types that the process programs read. */
#pragma once

#include "bpf/common/kernel.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    __u32 val;
} kgid_t;

struct group_info {
    int ngroups;
    kgid_t gid[];
};

struct cred {
    kuid_t uid, euid, suid, fsuid;
    kgid_t gid;
    struct group_info *group_info;
};

struct linux_binprm {
    unsigned int secureexec : 1;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[];
};

struct signal_struct {
    atomic_t live;
    unsigned long maxrss;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct task_io_accounting {
    __u64 rchar, wchar;
};

struct task_struct___process {
    struct sched_entity se;
    __u64 utime, stime;
    unsigned long maj_flt;
    struct task_io_accounting ioac; /* with CONFIG_TASK_XACCT */
    struct task_struct *real_parent;
    struct pid *thread_pid;
    const struct cred *cred;
    struct signal_struct *signal;
};

struct mm_struct___process {
    unsigned long hiwater_rss;
    unsigned long arg_start, arg_end, env_start, env_end;
};

/* The page counts became per-CPU counters in Linux 6.2. */
struct percpu_counter {
    __s64 count;
};

struct mm_struct___percpu {
    struct percpu_counter rss_stat[4];
};

struct atomic_long {
    long counter;
};

struct mm_rss_stat {
    struct atomic_long count[4];
};

struct mm_struct___atomic {
    struct mm_rss_stat rss_stat;
};

#pragma clang attribute pop

enum {
    MM_FILEPAGES = 0,
    MM_ANONPAGES = 1,
    MM_SHMEMPAGES = 3,
};

static __always_inline struct task_struct___process *details_of(struct task_struct *task)
{
    return (struct task_struct___process *)task;
}

static __always_inline __s64 resident_pages(struct mm_struct *mm)
{
    struct mm_struct___percpu *percpu = (void *)mm;
    struct mm_struct___atomic *atomic = (void *)mm;

    if (bpf_core_field_exists(atomic->rss_stat.count))
        return BPF_CORE_READ(atomic, rss_stat.count[MM_FILEPAGES].counter) +
               BPF_CORE_READ(atomic, rss_stat.count[MM_ANONPAGES].counter) +
               BPF_CORE_READ(atomic, rss_stat.count[MM_SHMEMPAGES].counter);
    return BPF_CORE_READ(percpu, rss_stat[MM_FILEPAGES].count) +
           BPF_CORE_READ(percpu, rss_stat[MM_ANONPAGES].count) +
           BPF_CORE_READ(percpu, rss_stat[MM_SHMEMPAGES].count);
}
