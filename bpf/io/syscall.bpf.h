/* Reads the current system call's number and arguments, and the file behind a descriptor. */
#pragma once

#include "bpf/common/member.bpf.h"
#include "bpf/io/io.h"

enum {
    FUSE_DEVICE = 10 << MINOR_BITS | 229, /* /dev/fuse */
};

const volatile struct kernel_type_ids kernel_types;

#if defined(__TARGET_ARCH_x86)

static __always_inline bool in_32_bit_call(struct task_struct *task)
{
    return task->thread_info.status & TS_COMPAT;
}

static __always_inline __u32 raw_call_number(struct pt_regs *regs)
{
    return regs->orig_ax;
}

/* Fills arguments[1] to [5]; the registers still hold them when the call returns. `narrow` is for
 * a 32-bit call. */
static __always_inline void read_arguments(__u64 *arguments, struct pt_regs *regs, bool narrow)
{
    if (narrow) {
        arguments[1] = (__u32)regs->bx;
        arguments[2] = (__u32)regs->cx;
        arguments[3] = (__u32)regs->dx;
        arguments[4] = (__u32)regs->si;
        arguments[5] = (__u32)regs->di;
        barrier(); /* keeps the compiler from joining the two sets of loads */
        return;
    }
    arguments[1] = regs->di;
    arguments[2] = regs->si;
    arguments[3] = regs->dx;
    arguments[4] = regs->r10;
    arguments[5] = regs->r8;
}

#elif defined(__TARGET_ARCH_arm64)

static __always_inline bool in_32_bit_call(struct task_struct *task)
{
    return task->thread_info.flags & TIF_32BIT_MASK;
}

static __always_inline __u32 raw_call_number(struct pt_regs *regs)
{
    return regs->syscallno;
}

static __always_inline void read_arguments(__u64 *arguments, struct pt_regs *regs, bool narrow)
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

/* The call's index among ALL_CALLS. */
static __always_inline __u32 call_number(struct task_struct *task, __u32 raw)
{
    return (raw < NATIVE_CALLS ? raw : NATIVE_CALLS - 1) + in_32_bit_call(task) * NATIVE_CALLS;
}

/* NULL if the descriptor is not open. */
static __always_inline struct file *file_of(struct task_struct *task, __u32 fd)
{
    struct fdtable *table = task->files->fdt;

    if (fd >= table->max_fds)
        return NULL;
    struct llist_node *entry = (void *)(table->fd + fd);
    return (void *)FAST_READ(llist_node, entry, next);
}

static __always_inline struct mount *mount_of(struct vfsmount *mount)
{
    return (void *)mount - bpf_core_field_offset(struct mount, mnt);
}

/* False for all but regular files, directories and block devices. */
static FAST_READER bool read_open_file(struct task_struct *task, __u32 fd, struct open_file *out)
{
    struct file *file = file_of(task, fd);

    if (!file)
        return false;

    struct inode *inode = FAST_READ(file, file, f_inode);
    __u32 type = FAST_READ(inode, inode, i_mode) & S_IFMT;
    if (type != S_IFREG && type != S_IFDIR && type != S_IFBLK)
        return false;
    *out = (struct open_file){
        .identity = {(__u64)inode, FAST_READ(inode, inode, i_ino),
                     FAST_READ(inode, inode, i_generation), type},
        .file = (__u64)file,
        .position = FAST_READ(file, file, f_pos),
        .size = FAST_READ(inode, inode, i_size),
        .links = FAST_READ(inode, inode, i_nlink),
    };
    return true;
}

static FAST_READER bool is_fuse_device(struct task_struct *task, __u32 fd)
{
    struct file *file = file_of(task, fd);

    if (!file)
        return false;

    struct inode *inode = FAST_READ(file, file, f_inode);
    return FAST_READ(inode, inode, i_rdev) == FUSE_DEVICE &&
           S_ISCHR(FAST_READ(inode, inode, i_mode));
}

#define FILE_MEMBER(open_file, ...)                     \
    ({                                                  \
        struct file *file_ = (void *)(open_file)->file; \
        BPF_CORE_READ(file_, __VA_ARGS__);              \
    })
