/* Events that carry paths. A path is walked up to the thread's own root, so that one inside a
 * container reads as the program saw it. */
#pragma once

#include <asm/stat.h>

#include "bpf/io/thread.bpf.h"

enum {
    MAX_COMPONENTS = PATH_BYTES / 2,
    /* The governor is charged so many traced calls for each event. */
    PATH_COST = 3,
};

/* An event under construction, which is too large for the stack. */
struct event_buffer {
    __u64 length; /* of the text */
    struct path_event event;
};

/* One for each hook, because one may preempt the other. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, HOOKS);
    __type(key, __u32);
    __type(value, struct event_buffer);
} event_buffers SEC(".maps");

/* How much of the shared ring, in sixteenths, may be in use when an event is added. All stop short
 * of EVENT_FREE_BYTES, where the step would begin to lose its other events. */
enum priority {
    PRIORITY_PATH_CALL = 5,
    PRIORITY_NAME = 6,
    PRIORITY_HEAVY_NAME = 7,
};

/* Beyond that, a step and a user that have little in the ring may still add to it. */
enum {
    PATH_RING_BYTES = EVENT_RING_BYTES / 4 * 3,
    PATH_STEP_BYTES = EVENT_QUOTA_BYTES / 2,
    PATH_USER_BYTES = EVENT_RING_BYTES / 2,
};

static __always_inline bool ring_has_room(__u32 id, enum priority priority)
{
    struct step_slot *step = step_of(id);
    __u64 in_ring = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);

    if (!step)
        return false;
    if (in_ring < EVENT_RING_BYTES / 16 * priority)
        return true;
    return in_ring < PATH_RING_BYTES &&
           is_within_quota(step, SHARED_EVENT_BYTES, PATH_STEP_BYTES, PATH_USER_BYTES);
}

static __always_inline struct event_buffer *buffer_of(const struct io_thread *thread)
{
    __u32 index = thread->hook;

    return bpf_map_lookup_elem(&event_buffers, &index);
}

static __always_inline struct event_buffer *buffer_begin(const struct io_thread *thread, __u16 type)
{
    struct event_buffer *buffer = buffer_of(thread);

    if (!buffer)
        return NULL;
    struct cpu_meter *meter = this_meter();
    meter->hooks.spent_ns += (__u64)PATH_COST * meter->traced_ns;
    buffer->length = 0;
    __builtin_memset(&buffer->event, 0, offsetof(struct path_event, text));
    buffer->event.header = (struct event_header){thread->process, thread->step, files_layer, type};
    return buffer;
}

static __always_inline bool buffer_send(struct event_buffer *buffer)
{
    __u64 length = buffer->length;

    return length <= sizeof buffer->event.text &&
           event_send(&buffer->event, offsetof(struct path_event, text) + length);
}

struct walk {
    struct event_buffer *buffer;
    struct dentry *dentry, *root_dentry;
    struct vfsmount *mount, *root_mount;
    __u64 reached_root;
};

/* One step from a file towards the root: appends a component, or crosses a mount point. This takes
 * no lock, so a rename at the same moment can give a mixture of the two paths. Returns 1 to stop.
 */
static long walk_up(__u32 round, struct walk *walk)
{
    struct event_buffer *buffer = walk->buffer;
    struct dentry *dentry = walk->dentry;
    struct vfsmount *mount = walk->mount;
    __u64 length = buffer->length;

    if (dentry == walk->root_dentry && mount == walk->root_mount) {
        walk->reached_root = true;
        return 1;
    }
    if (length >= TEXT_ROOM)
        return 1;
    if (dentry == BPF_CORE_READ(mount, mnt_root)) {
        struct mount *child = mount_of(mount);
        struct mount *parent = BPF_CORE_READ(child, mnt_parent);

        if (parent == child) {
            walk->reached_root = true;
            return 1;
        }
        walk->dentry = BPF_CORE_READ(child, mnt_mountpoint);
        walk->mount = (void *)parent + bpf_core_field_offset(struct mount, mnt);
        buffer->event.text[length] = '\0';
        buffer->length = length + 1;
        return 0;
    }

    long added = bpf_probe_read_kernel_str(buffer->event.text + length, COMPONENT_BYTES,
                                           BPF_CORE_READ(dentry, d_name.name));
    if (added <= 0)
        return 1;
    buffer->length = length + added;
    walk->dentry = BPF_CORE_READ(dentry, d_parent);
    return walk->dentry == dentry; /* cut off from its mount */
}

/* Appends the resolved part of the event's first or second path. */
__noinline int buffer_add_resolved(struct io_thread *thread, __u32 which, __u64 mount, __u64 dentry)
{
    struct event_buffer *buffer = thread ? buffer_of(thread) : NULL;
    struct task_struct *task = bpf_get_current_task_btf();

    if (!buffer)
        return 0;

    __u64 start = buffer->length;
    struct walk walk = {
        .buffer = buffer,
        .dentry = (void *)dentry,
        .mount = (void *)mount,
        .root_dentry = BPF_CORE_READ(task, fs, root.dentry),
        .root_mount = BPF_CORE_READ(task, fs, root.mnt),
    };
    bpf_loop(MAX_COMPONENTS, walk_up, &walk, 0);
    buffer->event.paths[which & 1].resolved = buffer->length - start;
    buffer->event.paths[which & 1].cut = !walk.reached_root;
    return 0;
}

/* Tells the layer which file a use is of; with a serial of 0, only which mount. */
static __always_inline bool send_name(struct io_thread *thread, const struct open_file *file,
                                      __u64 serial)
{
    struct event_buffer *buffer = buffer_begin(thread, IO_EVENT_NAME);
    struct vfsmount *mount = FILE_MEMBER(file, f_path.mnt);
    struct mount *whole = mount_of(mount);

    if (!buffer)
        return false;
    buffer->event.name.serial = serial;
    buffer->event.name.time_ns = thread->hook == HOOK_EXIT ? thread->left_ns : bpf_ktime_get_ns();
    buffer->event.name.mount_id = BPF_CORE_READ(whole, mnt_id);
    buffer->event.device = BPF_CORE_READ(mount, mnt_sb, s_dev);
    buffer->event.mode = file->identity.mode;
    bpf_probe_read_kernel_str(buffer->event.name.fs_type, sizeof buffer->event.name.fs_type,
                              BPF_CORE_READ(mount, mnt_sb, s_type, name));
    buffer_add_resolved(thread, 0, (__u64)mount, (__u64)FILE_MEMBER(file, f_path.dentry));
    return buffer_send(buffer);
}

/* 0 also for a pointer that cannot be read. */
static __always_inline char first_character(__u64 string)
{
    char first;

    bpf_probe_read_user(&first, 1, (void *)string);
    return first;
}

/* Appends a path argument, after the directory that it is relative to. */
__noinline int buffer_add_given(struct io_thread *thread, __u32 which, __s32 fd, __u64 path)
{
    struct event_buffer *buffer = thread ? buffer_of(thread) : NULL;
    struct task_struct *task = bpf_get_current_task_btf();

    if (!buffer)
        return 0;
    if (first_character(path) != '/') {
        struct file *directory = file_of(task, fd);

        if (directory)
            buffer_add_resolved(thread, which, (__u64)BPF_CORE_READ(directory, f_path.mnt),
                                (__u64)BPF_CORE_READ(directory, f_path.dentry));
        else if (fd == AT_FDCWD)
            buffer_add_resolved(thread, which, (__u64)BPF_CORE_READ(task, fs, pwd.mnt),
                                (__u64)BPF_CORE_READ(task, fs, pwd.dentry));
        else
            buffer->event.paths[which & 1].cut = true;
    }

    __u64 length = buffer->length;
    long added = length < TEXT_ROOM ? bpf_probe_read_user_str(buffer->event.text + length,
                                                              PATH_BYTES, (void *)path)
                                    : 0;
    if (added > 0) {
        buffer->event.paths[which & 1].given = added;
        buffer->length = length + added;
    }
    return 0;
}

/* Reads the device and mode from a successful stat's result. They tell which mount the path led to,
 * even through symbolic links. */
static __always_inline void read_stat_result(struct path_event *event, __u8 form, __u64 result)
{
    if (form == STAT_PLAIN) {
        __u32 device;

        bpf_probe_read_user(&device, sizeof device, &((struct stat *)result)->st_dev);
        bpf_probe_read_user(&event->mode, sizeof event->mode, &((struct stat *)result)->st_mode);
        /* From user space's encoding to the kernel's, as new_decode_dev does. */
        event->device = (device & 0xfff00) << 12 | (device >> 12 & 0xfff00) | (device & 0xff);
    } else if (form == STAT_EXTENDED) {
        __u32 device[2];

        bpf_probe_read_user(device, sizeof device, &((struct statx *)result)->stx_dev_major);
        bpf_probe_read_user(&event->mode, sizeof event->mode, &((struct statx *)result)->stx_mode);
        event->device = device[0] << MINOR_BITS | device[1];
    }
}

/* Reports a call that was given a path. Returns 0 if there was no room for it. */
__noinline int send_path_call(struct io_thread *thread)
{
    if (!thread || !ring_has_room(thread->step, PRIORITY_PATH_CALL))
        return 0;

    struct syscall_spec spec = spec_of(thread->number);
    struct event_buffer *buffer = buffer_begin(thread, IO_EVENT_PATH_CALL);
    if (!buffer)
        return 0;
    buffer->event.call.time_ns = thread->left_ns;
    buffer->event.call.latency_ns = time_spent(thread);
    buffer->event.call.kind = spec.kind;
    if (failed(thread))
        buffer->event.call.error = -thread->result;
    else if (spec.kind == CALL_STAT)
        read_stat_result(&buffer->event, spec.form, argument(thread, spec.second.path));
    buffer_add_given(thread, 0, argument(thread, spec.first.fd), argument(thread, spec.first.path));
    if (spec.kind == CALL_RENAME)
        buffer_add_given(thread, 1, argument(thread, spec.second.fd),
                         argument(thread, spec.second.path));
    return buffer_send(buffer);
}
