/* Whether a task's system call works on a file, on the network, or on neither. */
#pragma once

#include <linux/magic.h>

#include "bpf/time/caller.bpf.h"

/* enum call_object, by number. The collector fills it before loading. */
const volatile __u8 call_objects[MAX_CLASSIFIED_SYSCALL + 1];

/* Returns an enum activity. */
__noinline int descriptor_activity(__u64 task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ((struct task_struct *)task, files, fdt);

    if (descriptor >= BPF_CORE_READ(table, max_fds))
        return ACTIVITY_KERNEL;

    struct file *file = (void *)read_kernel_word((__u64)(BPF_CORE_READ(table, fd) + descriptor));
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

    if (type == S_IFSOCK) {
        struct socket *socket = BPF_CORE_READ(file, private_data);
        __u16 family = BPF_CORE_READ(socket, sk, __sk_common.skc_family);

        return family == AF_INET || family == AF_INET6 ? ACTIVITY_NETWORK : ACTIVITY_KERNEL;
    }
    if (type != S_IFREG && type != S_IFDIR && type != S_IFBLK)
        return ACTIVITY_KERNEL;

    __u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
    bool is_storage =
        magic != PROC_SUPER_MAGIC && magic != SYSFS_MAGIC && magic != ANON_INODE_FS_MAGIC;
    return is_storage ? ACTIVITY_FILE : ACTIVITY_KERNEL;
}

/* A poll or select is classified by one of its descriptors. Files are always ready, so only a
 * socket can be what it waits for. */
static __always_inline enum activity wait_activity(__u64 task, __u32 descriptor)
{
    return descriptor_activity(task, descriptor) == ACTIVITY_NETWORK ? ACTIVITY_NETWORK
                                                                     : ACTIVITY_KERNEL;
}

static __always_inline enum call_object call_object_of(const struct user_context *user)
{
    __u64 number = opaque(user->syscall);

    return number > MAX_CLASSIFIED_SYSCALL ? CALL_ON_NOTHING : call_objects[number];
}

/* Only the running task's memory can be read. */
static __always_inline enum activity syscall_activity(__u64 task, const struct user_context *user,
                                                      bool is_running)
{
    __u32 first_polled;

    switch (call_object_of(user)) {
    case CALL_ON_FILE:
        return ACTIVITY_FILE;
    case CALL_ON_DESCRIPTOR:
        return descriptor_activity(task, user->first_argument);
    case CALL_ON_POLL_LIST:
        if (!is_running || !user->first_argument ||
            bpf_probe_read_user(&first_polled, sizeof first_polled, (void *)user->first_argument))
            return ACTIVITY_KERNEL;
        return wait_activity(task, first_polled);
    case CALL_ON_SELECT_SET:
        return wait_activity(task, user->first_argument - 1);
    default:
        return ACTIVITY_KERNEL;
    }
}

/* The same for a task that is blocked. Only a task that is about to block is the running one. */
static __always_inline enum activity
blocked_call_activity(__u64 task, const struct user_context *user, bool is_running)
{
    enum activity call = syscall_activity(task, user, is_running);
    enum call_object object = call_object_of(user);

    if (call != ACTIVITY_KERNEL)
        return call;
    if (object == CALL_ON_CHILD)
        return ACTIVITY_CHILD;

    bool has_descriptors = object == CALL_ON_POLL_LIST || object == CALL_ON_SELECT_SET;
    return object == CALL_ON_TIMER || (has_descriptors && !user->first_argument) ? ACTIVITY_TIMER
                                                                                 : ACTIVITY_OWN;
}
