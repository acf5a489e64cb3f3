/* The kernel's structs and constants, with only the members that our programs read.
 *
 * libbpf finds each member's offset in the running kernel by its name (CO-RE), so their order here
 * means nothing and the build host needs no BTF. A member that only some kernels have is read
 * through quirks.bpf.h.
 *
 * To read another member, add it here. A layer may instead declare a flavour of the struct in its
 * own folder, such as `struct task_struct___toy`, between the same two pragmas, and cast to it. */
#pragma once

#include <linux/stat.h>
#include <linux/types.h>

enum {
    AT_FDCWD = -100,
    AF_INET = 2,
    AF_INET6 = 10,
    IPPROTO_TCP = 6,
    MAX_ERRNO = 4095,

    SIGINT = 2,
    SIGKILL = 9,
    SIGTERM = 15,
    SIGCONT = 18,
    SIGTSTP = 20,

    FMODE_WRITE = 0x2,        /* file.f_mode */
    MNT_INTERNAL = 0x4000,    /* vfsmount.mnt_flags */
    PF_EXITING = 0x4,         /* task_struct.flags */
    SHUTDOWN_MASK = 0x3,      /* sock.sk_shutdown: both directions */
    TASK_IS_STOPPED = 0x4,    /* task_struct.__state */
    TS_COMPAT = 0x2,          /* thread_info.status on x86: in a 32-bit call */
    TIF_32BIT_MASK = 1 << 22, /* thread_info.flags on arm64: a 32-bit program */
    VM_EXEC = 0x4,            /* vm_area_struct.vm_flags */

    MINOR_BITS = 20, /* of the kernel's own device numbers */

    /* The kinds of resident pages. */
    MM_FILEPAGES = 0,
    MM_ANONPAGES = 1,
    MM_SHMEMPAGES = 3,
};

/* The values of these vary, so they are read with bpf_core_enum_value. */
enum cgroup_subsys_id {
    memory_cgrp_id
};

enum node_stat_item {
    NR_SLAB_RECLAIMABLE_B
};

enum pageflags {
    PG_head
};

enum sock_flags {
    SOCK_DONE = 1, /* the peer's FIN has arrived */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    long counter;
} atomic_long_t;

typedef struct {
    __u32 val;
} kuid_t, kgid_t;

/* Stands for any pointer in memory. */
struct llist_node {
    struct llist_node *next;
};

/* Files. */

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct file_system_type {
    const char *name;
};

struct super_block {
    __u32 s_dev;
    unsigned long s_magic;
    struct file_system_type *s_type;
};

struct vfsmount {
    struct dentry *mnt_root;
    struct super_block *mnt_sb;
    int mnt_flags;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    int mnt_id;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    unsigned int i_nlink;
    long long i_size;
    __u32 i_generation, i_rdev;
    struct super_block *i_sb;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_mode;
    long long f_pos;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
    unsigned int next_fd;
};

struct fs_struct {
    struct path root, pwd;
};

/* Sockets. */

struct in6_addr {
    __u32 words[4];
};

struct sock_common {
    __be32 skc_daddr, skc_rcv_saddr;
    __be16 skc_dport;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
    unsigned long skc_flags;
    atomic_long_t skc_cookie;
};

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol;
    __u8 sk_shutdown;
    __u8 sk_kern_sock : 1;
    struct socket *sk_socket; /* NULL until it is accepted, and again once it is closed */
};

struct socket {
    struct sock *sk;
};

struct inet_sock {
    __be16 inet_sport;
};

struct tcp_sock {
    __u64 bytes_acked, bytes_received;
    __u32 snd_una, snd_nxt, write_seq;
    __u32 total_retrans;
};

/* Memory and cgroups. */

struct rb_node {
    struct rb_node *rb_right, *rb_left;
};

struct rb_root {
    struct rb_node *rb_node;
};

struct maple_tree {
    void *ma_root;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_flags;
    struct file *vm_file;
    const void *vm_ops;
    struct rb_node vm_rb;
};

struct mm_struct {
    struct maple_tree mm_mt;
    struct rb_root mm_rb;
    struct file *exe_file;
    unsigned long hiwater_rss, data_vm;
    unsigned long arg_start, arg_end, env_start, env_end;
    unsigned long saved_auxv[2];
    atomic_long_t hugetlb_usage;
};

struct address_space {
    struct inode *host;
};

struct page {
    unsigned char compound_order;
};

struct folio {
    struct address_space *mapping;
    unsigned long memcg_data, _flags_1;
    unsigned char _folio_order;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

struct page_counter {
    atomic_long_t usage;
    unsigned long watermark;
};

struct memcg_vmstats {
    long state[1];
};

/* It begins with its cgroup_subsys_state. */
struct mem_cgroup {
    struct page_counter memory;
    struct memcg_vmstats *vmstats;
};

struct obj_cgroup {
    struct cgroup_subsys_state *memcg;
};

struct mem_cgroup_per_node {
    struct obj_cgroup *objcg;
};

/* Tasks. */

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
    int nr_threads, group_exit_code;
    unsigned long maxrss;
    struct mm_struct *oom_mm; /* set once the OOM killer has chosen the process */
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    __u64 run_delay;
};

struct task_io_accounting {
    __u64 rchar, wchar, syscr, syscw;
    __u64 read_bytes, write_bytes;
};

struct cpumask {
    unsigned long bits[1];
};

struct thread_info {
    unsigned long flags;
    __u32 status;
};

struct pt_regs {
    unsigned long ip, sp, bp, orig_ax, di, si, dx, r10, r8, bx, cx; /* x86; arm64 has sp too */
    __u64 regs[31], pc, orig_x0;                                    /* arm64 */
    __s32 syscallno;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state, flags;
    unsigned in_iowait : 1;
    int pid, tgid; /* of the thread and of its process, in the initial PID namespace */
    int exit_code;
    char comm[16];
    void *stack, *bpf_storage;
    __u64 utime, stime;
    unsigned long maj_flt, nvcsw, jobctl;
    struct sched_entity se;
    struct sched_info sched_info;
    struct cpumask cpus_mask;
    struct task_io_accounting ioac;
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    const struct cred *cred;
    struct signal_struct *signal;
    struct mm_struct *mm;
    struct css_set *cgroups;
    struct fs_struct *fs;
    struct files_struct *files;
};

/* What an iterator program is given. */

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
    struct file *file;
};

#pragma clang attribute pop
