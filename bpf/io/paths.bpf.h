/* Events that carry paths. A path is walked up to the thread's own root, so that one inside a
 * container reads as the program saw it. */
#pragma once

#include <asm/stat.h>

#include "bpf/io/thread.bpf.h"

enum {
    MAX_COMPONENTS = PATH_BYTES / 2,
    /* The extra calls that a path costs, for the governor. */
    PATH_COST = 3,
};

struct draft {
    __u64 length; /* of the text */
    struct path_event event;
};

/* One for each hook, because one may preempt the other. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, HOOKS);
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

/* How much of the shared ring, in sixteenths, may be in use when an event is added. All stop short
 * of the half at which the step would begin to lose its other events. */
enum urgency {
    URGENCY_PATH_CALL = 5,
    URGENCY_NAME = 6,
    URGENCY_HEAVY_NAME = 7,
};

static __always_inline bool ring_has_room(__u32 id, enum urgency urgency)
{
    struct step_slot *step = step_of(id);
    __u64 in_ring = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);

    if (!step)
        return false;
    if (in_ring < EVENT_RING_BYTES / 16 * urgency)
        return true;
    return in_ring < EVENT_RING_BYTES / 4 * 3 &&
           is_within_quota(step, SHARED_EVENT_BYTES, EVENT_QUOTA_BYTES / 2, EVENT_RING_BYTES / 2);
}

static __always_inline struct draft *draft_of(const struct io_thread *thread)
{
    __u32 index = thread->hook;

    return bpf_map_lookup_elem(&drafts, &index);
}

static __always_inline struct draft *draft_begin(const struct io_thread *thread, __u16 type)
{
    struct draft *draft = draft_of(thread);

    if (!draft)
        return NULL;
    struct cpu_meter *meter = this_meter();
    meter->spent_ns += (__u64)PATH_COST * meter->traced_ns;
    draft->length = 0;
    __builtin_memset(&draft->event, 0, offsetof(struct path_event, text));
    draft->event.header = (struct event_header){thread->process, thread->step, files_layer, type};
    return draft;
}

static __always_inline bool draft_send(struct draft *draft)
{
    __u64 length = draft->length;

    return length <= sizeof draft->event.text &&
           event_send(&draft->event, offsetof(struct path_event, text) + length);
}

struct walk {
    struct draft *draft;
    struct dentry *dentry, *root_dentry;
    struct vfsmount *mount, *root_mount;
    __u64 reached_root;
};

static long walk_up(__u32 round, struct walk *walk)
{
    struct draft *draft = walk->draft;
    struct dentry *dentry = walk->dentry;
    struct vfsmount *mount = walk->mount;
    __u64 length = draft->length;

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
        draft->event.text[length] = '\0';
        draft->length = length + 1;
        return 0;
    }

    long added = bpf_probe_read_kernel_str(draft->event.text + length, COMPONENT_BYTES,
                                           BPF_CORE_READ(dentry, d_name.name));
    if (added <= 0)
        return 1;
    draft->length = length + added;
    walk->dentry = BPF_CORE_READ(dentry, d_parent);
    return walk->dentry == dentry; /* cut off from its mount */
}

/* Appends the resolved part of the event's first or second path. */
__noinline int draft_add_resolved(struct io_thread *thread, __u32 which, __u64 mount, __u64 dentry)
{
    struct draft *draft = thread ? draft_of(thread) : NULL;
    struct task_struct *task = bpf_get_current_task_btf();

    if (!draft)
        return 0;

    __u64 start = draft->length;
    struct walk walk = {
        .draft = draft,
        .dentry = (void *)dentry,
        .mount = (void *)mount,
        .root_dentry = BPF_CORE_READ(task, fs, root.dentry),
        .root_mount = BPF_CORE_READ(task, fs, root.mnt),
    };
    bpf_loop(MAX_COMPONENTS, walk_up, &walk, 0);
    draft->event.paths[which & 1].resolved = draft->length - start;
    draft->event.paths[which & 1].cut = !walk.reached_root;
    return 0;
}

/* Tells the layer which file a use is of; with a serial of 0, only which mount. */
static __always_inline bool send_name(struct io_thread *thread, const struct open_file *file,
                                      __u64 serial)
{
    struct draft *draft = draft_begin(thread, IO_EVENT_NAME);
    struct vfsmount *mount = FILE_MEMBER(file, f_path.mnt);
    struct mount *whole = mount_of(mount);

    if (!draft)
        return false;
    draft->event.name.serial = serial;
    draft->event.name.time_ns = thread->hook == HOOK_EXIT ? thread->left_ns : bpf_ktime_get_ns();
    draft->event.name.mount_id = BPF_CORE_READ(whole, mnt_id);
    draft->event.device = BPF_CORE_READ(mount, mnt_sb, s_dev);
    draft->event.mode = file->identity.mode;
    bpf_probe_read_kernel_str(draft->event.name.fs_type, sizeof draft->event.name.fs_type,
                              BPF_CORE_READ(mount, mnt_sb, s_type, name));
    draft_add_resolved(thread, 0, (__u64)mount, (__u64)FILE_MEMBER(file, f_path.dentry));
    return draft_send(draft);
}

/* 0 also for a pointer that cannot be read. */
static __always_inline char first_character(__u64 string)
{
    char first;

    bpf_probe_read_user(&first, 1, (void *)string);
    return first;
}

/* Appends a path argument, after the directory that it is relative to. */
__noinline int draft_add_given(struct io_thread *thread, __u32 which, __s32 fd, __u64 path)
{
    struct draft *draft = thread ? draft_of(thread) : NULL;
    struct task_struct *task = bpf_get_current_task_btf();

    if (!draft)
        return 0;
    if (first_character(path) != '/') {
        struct file *directory = file_of(task, fd);

        if (directory)
            draft_add_resolved(thread, which, (__u64)BPF_CORE_READ(directory, f_path.mnt),
                               (__u64)BPF_CORE_READ(directory, f_path.dentry));
        else if (fd == AT_FDCWD)
            draft_add_resolved(thread, which, (__u64)BPF_CORE_READ(task, fs, pwd.mnt),
                               (__u64)BPF_CORE_READ(task, fs, pwd.dentry));
        else
            draft->event.paths[which & 1].cut = true;
    }

    __u64 length = draft->length;
    long added = length < TEXT_ROOM
                     ? bpf_probe_read_user_str(draft->event.text + length, PATH_BYTES, (void *)path)
                     : 0;
    if (added > 0) {
        draft->event.paths[which & 1].given = added;
        draft->length = length + added;
    }
    return 0;
}

/* What a successful stat found says where the path led, through any links. */
static __always_inline void read_stat_result(struct path_event *event, __u8 form, __u64 result)
{
    if (form == STAT_PLAIN) {
        __u32 device;

        bpf_probe_read_user(&device, sizeof device, &((struct stat *)result)->st_dev);
        bpf_probe_read_user(&event->mode, sizeof event->mode, &((struct stat *)result)->st_mode);
        event->device = (device & 0xfff00) << 12 | (device >> 12 & 0xfff00) | (device & 0xff);
    } else if (form == STAT_EXTENDED) {
        __u32 device[2];

        bpf_probe_read_user(device, sizeof device, &((struct statx *)result)->stx_dev_major);
        bpf_probe_read_user(&event->mode, sizeof event->mode, &((struct statx *)result)->stx_mode);
        event->device = device[0] << 20 | device[1];
    }
}

/* Reports a call that was given a path. Returns 0 if there was no room for it. */
__noinline int send_path_call(struct io_thread *thread)
{
    if (!thread || !ring_has_room(thread->step, URGENCY_PATH_CALL))
        return 0;

    struct call_shape shape = shape_of(thread->number);
    struct draft *draft = draft_begin(thread, IO_EVENT_PATH_CALL);
    if (!draft)
        return 0;
    draft->event.call.time_ns = thread->left_ns;
    draft->event.call.latency_ns = time_spent(thread);
    draft->event.call.kind = shape.kind;
    if (failed(thread))
        draft->event.call.error = -thread->result;
    else if (shape.kind == CALL_STAT)
        read_stat_result(&draft->event, shape.form, argument(thread, shape.second.path));
    draft_add_given(thread, 0, argument(thread, shape.first.fd),
                    argument(thread, shape.first.path));
    if (shape.kind == CALL_RENAME)
        draft_add_given(thread, 1, argument(thread, shape.second.fd),
                        argument(thread, shape.second.path));
    return draft_send(draft);
}
