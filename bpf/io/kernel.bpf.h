/* The kernel's side of a system call and of an open file. */
#pragma once

#include <asm/stat.h>
#include <linux/stat.h>

#include "bpf/common/member.bpf.h"
#include "bpf/io/io.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr___io {
    const unsigned char *name;
};

struct dentry___io {
    struct dentry___io *d_parent;
    struct qstr___io d_name;
};

struct file_system_type___io {
    const char *name;
};

struct super_block___io {
    __u32 s_dev;
    struct file_system_type___io *s_type;
};

struct vfsmount___io {
    struct dentry___io *mnt_root;
    struct super_block___io *mnt_sb;
    int mnt_flags;
};

struct mount___io {
    struct mount___io *mnt_parent;
    struct dentry___io *mnt_mountpoint;
    struct vfsmount___io mnt;
    int mnt_id;
};

struct path___io {
    struct vfsmount___io *mnt;
    struct dentry___io *dentry;
};

struct inode___io {
    unsigned short i_mode;
    unsigned long i_ino;
    unsigned int i_nlink;
    long long i_size;
    __u32 i_generation;
    __u32 i_rdev;
};

struct file___io {
    struct path___io f_path;
    struct inode___io *f_inode;
    unsigned int f_mode;
    long long f_pos;
};

struct fdtable___io {
    unsigned int max_fds;
    struct file___io **fd;
};

struct files_struct___io {
    struct fdtable___io *fdt;
    unsigned int next_fd;
};

struct fs_struct___io {
    struct path___io root, pwd;
};

struct task_io_accounting___io {
    __u64 rchar, wchar, syscr, syscw;
    __u64 read_bytes, write_bytes;
};

struct thread_info___io {
    unsigned long flags;
    __u32 status;
};

struct sched_info___io {
    __u64 run_delay;
};

struct task_struct___io {
    struct thread_info___io thread_info;
    void *stack;
    const struct cred *cred;
    struct fs_struct___io *fs;
    struct files_struct___io *files;
    struct task_io_accounting___io ioac;
    struct sched_info___io sched_info; /* with CONFIG_SCHED_INFO */
    struct bpf_local_storage *bpf_storage;
};

/* Stands for any pointer in memory. */
struct llist_node___io {
    struct llist_node___io *next;
};

struct pt_regs___io {
    unsigned long orig_ax, di, si, dx, r10, r8, bx, cx; /* x86 */
    __u64 regs[31], orig_x0;                            /* arm64 */
    __s32 syscallno;
};

#pragma clang attribute pop

enum {
    WORKING_DIRECTORY = -100, /* AT_FDCWD */
    MOUNT_IS_INTERNAL = 0x4000,
    OPEN_FOR_WRITING = 2,
    LAST_ERRNO = 4095,
    FUSE_DEVICE = 10 << 20 | 229,
};

const volatile struct kernel_type_ids kernel_types;

/* BPF_CORE_READ of one member: a plain load in place of a helper's call, where the kernel allows.
 */
#ifdef WITHOUT_CASTS
#define PEEK(type, pointer, member) BPF_CORE_READ(pointer, member)
/* Each such read takes stack, which callers deep in a chain cannot spare. */
#define PEEKING __noinline
#else
#define PEEKING __always_inline
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#define PEEK(type, pointer, member) \
    (((typeof(pointer))bpf_rdonly_cast(pointer, kernel_types.type))->member)
#endif

static __always_inline struct task_struct___io *current_task(void)
{
    return (void *)bpf_get_current_task_btf();
}

/* All the time that the thread has been ready to run, but waiting for a CPU. */
static __always_inline __u64 cpu_wait_ns(struct task_struct___io *task)
{
    return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

#if defined(__TARGET_ARCH_x86)

static __always_inline bool in_32_bit_call(struct task_struct___io *task)
{
    return task->thread_info.status & 2; /* TS_COMPAT */
}

static __always_inline __u32 raw_call_number(struct pt_regs___io *regs)
{
    return regs->orig_ax;
}

/* Fills arguments[1] to [5]; they outlast the call. */
static __always_inline void read_arguments(__u64 *arguments, struct pt_regs___io *regs, bool narrow)
{
    if (narrow) {
        arguments[1] = (__u32)regs->bx;
        arguments[2] = (__u32)regs->cx;
        arguments[3] = (__u32)regs->dx;
        arguments[4] = (__u32)regs->si;
        arguments[5] = (__u32)regs->di;
        asm volatile("" ::: "memory"); /* keeps the compiler from joining the two sets of loads */
        return;
    }
    arguments[1] = regs->di;
    arguments[2] = regs->si;
    arguments[3] = regs->dx;
    arguments[4] = regs->r10;
    arguments[5] = regs->r8;
}

#elif defined(__TARGET_ARCH_arm64)

static __always_inline bool in_32_bit_call(struct task_struct___io *task)
{
    return task->thread_info.flags >> 22 & 1; /* TIF_32BIT */
}

static __always_inline __u32 raw_call_number(struct pt_regs___io *regs)
{
    return regs->syscallno;
}

static __always_inline void read_arguments(__u64 *arguments, struct pt_regs___io *regs, bool narrow)
{
    arguments[1] = regs->orig_x0;
    arguments[2] = regs->regs[1];
    arguments[3] = regs->regs[2];
    arguments[4] = regs->regs[3];
    arguments[5] = regs->regs[4];
}

#else
#error "the syscall hooks know the registers of x86-64 and arm64 only"
#endif

/* The call's place among ALL_CALLS. */
static __always_inline __u32 call_number(struct task_struct___io *task, __u32 raw)
{
    return (raw < NATIVE_CALLS ? raw : NATIVE_CALLS - 1) + in_32_bit_call(task) * NATIVE_CALLS;
}

/* NULL if the descriptor is not open. */
static __always_inline struct file___io *file_of(struct task_struct___io *task, __u32 fd)
{
    struct fdtable___io *table = task->files->fdt;

    if (fd >= table->max_fds)
        return NULL;
    struct llist_node___io *entry = (void *)(table->fd + fd);
    return (void *)PEEK(llist_node, entry, next);
}

static __always_inline struct mount___io *mount_of(struct vfsmount___io *mount)
{
    return (void *)mount - bpf_core_field_offset(struct mount___io, mnt);
}

/* False for all but regular files, directories and block devices. */
static PEEKING bool read_open_file(struct task_struct___io *task, __u32 fd, struct open_file *out)
{
    struct file___io *file = file_of(task, fd);

    if (!file)
        return false;

    struct inode___io *inode = PEEK(file, file, f_inode);
    __u32 type = PEEK(inode, inode, i_mode) & S_IFMT;
    if (type != S_IFREG && type != S_IFDIR && type != S_IFBLK)
        return false;
    *out = (struct open_file){
        .identity = {(__u64)inode, PEEK(inode, inode, i_ino), PEEK(inode, inode, i_generation),
                     type},
        .file = (__u64)file,
        .position = PEEK(file, file, f_pos),
        .size = PEEK(inode, inode, i_size),
        .links = PEEK(inode, inode, i_nlink),
    };
    return true;
}

static PEEKING bool is_fuse_device(struct task_struct___io *task, __u32 fd)
{
    struct file___io *file = file_of(task, fd);

    if (!file)
        return false;

    struct inode___io *inode = PEEK(file, file, f_inode);
    return PEEK(inode, inode, i_rdev) == FUSE_DEVICE && S_ISCHR(PEEK(inode, inode, i_mode));
}

#define FILE_MEMBER(open_file, ...)                          \
    ({                                                       \
        struct file___io *file_ = (void *)(open_file)->file; \
        BPF_CORE_READ(file_, __VA_ARGS__);                   \
    })
