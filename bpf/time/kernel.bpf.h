/* The kernel types that the time layer reads. */
#pragma once

#include "bpf/common/kernel.bpf.h"

enum {
    MAPPING_IS_CODE = 0x4, /* VM_EXEC */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr___time {
    const unsigned char *name;
};

struct dentry___time {
    struct qstr___time d_name;
};

struct path___time {
    struct dentry___time *dentry;
};

struct super_block___time {
    unsigned long s_magic;
};

struct inode___time {
    unsigned short i_mode;
    struct super_block___time *i_sb;
};

struct file___time {
    struct path___time f_path;
    struct inode___time *f_inode;
    void *private_data;
};

struct fdtable___time {
    unsigned int max_fds;
    struct file___time **fd;
};

struct files_struct___time {
    struct fdtable___time *fdt;
};

struct sock_common___time {
    unsigned short skc_family;
};

struct socket___time {
    struct sock_common___time *sk;
};

struct rb_node___time {
    struct rb_node___time *rb_right, *rb_left;
};

struct rb_root___time {
    struct rb_node___time *rb_node;
};

struct maple_tree___time {
    void *ma_root;
};

struct vm_area_struct___time {
    unsigned long vm_start, vm_end, vm_flags;
    struct file___time *vm_file;
    const void *vm_ops;
    struct rb_node___time vm_rb; /* before 6.1 */
};

struct mm_struct___time {
    struct maple_tree___time mm_mt;
    struct rb_root___time mm_rb; /* before 6.1 */
    struct file___time *exe_file;
    unsigned long saved_auxv[2];
};

struct signal_struct___time {
    int nr_threads;
};

struct sched_entity___time {
    __u64 sum_exec_runtime;
};

struct sched_info___time {
    __u64 run_delay;
};

struct task_io_accounting___time {
    __u64 rchar, read_bytes;
};

struct cpumask___time {
    unsigned long bits[1];
};

struct thread_info___time {
    unsigned long flags;
    __u32 status;
};

struct task_struct___time {
    struct thread_info___time thread_info;
    unsigned int __state, flags;
    unsigned in_iowait : 1;
    unsigned long maj_flt, nvcsw, jobctl;
    struct sched_entity___time se;
    struct sched_info___time sched_info; /* with CONFIG_SCHED_INFO */
    struct cpumask___time cpus_mask;
    struct task_io_accounting___time ioac;
    struct mm_struct___time *mm;
    struct files_struct___time *files;
    struct signal_struct___time *signal;
    void *bpf_storage;
};

struct pt_regs___time_x86 {
    unsigned long ip, sp, bp, di, orig_ax;
};

struct pt_regs___time_arm64 {
    __u64 regs[31], sp, pc, orig_x0;
    __s32 syscallno;
};

#pragma clang attribute pop

static __always_inline struct task_struct___time *details_of(struct task_struct *task)
{
    return (void *)task;
}

/* 0 if the page is not there: a program may not wait for it. */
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
