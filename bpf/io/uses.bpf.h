/* Finds the entry for a thread's use of a descriptor. Only that thread writes it, so it needs no
 * atomic operations. The file behind the descriptor is checked at each call, so nothing depends on
 * having seen an open, a dup or a close. */
#pragma once

#include "bpf/io/paths.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);
    __type(value, struct file_use_entry);
} uses SEC(".maps");

enum {
    NO_SLOT = -1,
    /* In sixteenths of the map's limit, like FREE_SHARE. */
    HEAVY_FILE_SHARE = 14, /* up to here, even a step over its quota may add a heavy file */
    SPILL_FREE_SHARE = 24, /* up to here, any step may add a spill slot */
    SPILL_USER_SHARE = 26,
};

/* Tells the layer whether there are enough finished uses to collect. */
__u64 finished_uses;

static const struct file_use_entry no_use;

static __always_inline __u64 use_key(__u64 serial, __s64 slot)
{
    return serial << SLOT_BITS | slot;
}

static __always_inline struct file_use_entry *use_in(const struct io_thread *thread, __s64 slot)
{
    if ((__u64)slot >= RETIRED_SLOT)
        return NULL;
    return bpf_map_lookup_elem(&uses, &(__u64){use_key(thread->serial, slot)});
}

static __always_inline void finish_use(struct file_use_entry *use)
{
    use->state = USE_DONE;
    if (__sync_fetch_and_add(&finished_uses, 1) % SWEEP_BATCH == SWEEP_BATCH - 1)
        raise_alarm();
}

/* Frees the slot for the descriptor's next file, by moving its entry to a key of its own, where the
 * layer collects it. The layer may be reading the map meanwhile and meet both entries, so they are
 * marked USE_MOVED until the old one is gone. */
__noinline int retire_use(struct io_thread *thread, __s64 slot)
{
    struct file_use_entry *use = thread ? use_in(thread, slot) : NULL;

    if (!use)
        return 0;

    __u64 retired = use_key(use->serial, RETIRED_SLOT);
    use->state = USE_MOVED;
    bpf_map_update_elem(&uses, &retired, use, BPF_NOEXIST);
    bpf_map_delete_elem(&uses, &(__u64){use_key(thread->serial, slot)});
    thread->use_count--;

    struct file_use_entry *copy = bpf_map_lookup_elem(&uses, &retired);
    if (!copy) {
        step_lose_event(thread->step);
        charge_entries(thread->step, SHARED_USES, -1);
        return 0;
    }
    finish_use(copy);
    return 0;
}

static __always_inline struct file_use_entry *add_use(struct io_thread *thread, __s64 slot,
                                                      __u64 serial)
{
    bpf_map_update_elem(&uses, &(__u64){use_key(thread->serial, slot)}, &no_use, BPF_NOEXIST);

    struct file_use_entry *use = use_in(thread, slot);
    if (!use) {
        step_lose_event(thread->step);
        return NULL;
    }
    charge_entries(thread->step, SHARED_USES, 1);
    thread->use_count++;
    if (slot >= thread->slot_end)
        thread->slot_end = slot + 1;
    use->spilled = slot < SPILL_SLOTS;
    use->by_fuse_server = thread->serves_fuse;
    use->process = thread->process;
    use->step = thread->step;
    use->last_ns = thread->left_ns;
    use->first_ns = thread->left_ns - time_spent(thread);
    barrier(); /* the layer skips an entry until it has a serial */
    use->serial = serial;
    return use;
}

/* The slot for files without a name; `file` is NULL for a call that was given a path. */
__noinline int spill_slot(struct io_thread *thread, struct open_file *file)
{
    if (!thread)
        return NO_SLOT;

    struct mount *mount = file ? mount_of(FILE_MEMBER(file, f_path.mnt)) : NULL;
    __u32 mount_id = file ? BPF_CORE_READ(mount, mnt_id) : 0;
    __s64 slot = file ? 1 + mount_id % (SPILL_SLOTS - 1) : 0;
    struct file_use_entry *use = use_in(thread, slot);
    if (use && use->mount_id == mount_id)
        return slot;

    retire_use(thread, slot);
    if (node_quota_used.of[SHARED_USES] >= sixteenths(SHARED_USES, SPILL_FREE_SHARE) &&
        !is_within_quota(step_of(thread->step), SHARED_USES, sixteenths(SHARED_USES, STEP_SHARE),
                         sixteenths(SHARED_USES, SPILL_USER_SHARE))) {
        step_lose_event(thread->step);
        return NO_SLOT;
    }
    if (file && ring_has_room(thread->step, PRIORITY_HEAVY_NAME))
        send_name(thread, file, 0);
    use = add_use(thread, slot, new_serial());
    if (!use)
        return NO_SLOT;
    use->mount_id = mount_id;
    return slot;
}

/* Starts a use of the descriptor, or falls back on a spill slot. Returns the slot. */
__noinline int begin_use(struct io_thread *thread, __u32 fd, struct open_file *file, __u64 bytes)
{
    if (!thread || !file)
        return NO_SLOT;

    __s64 slot = SPILL_SLOTS + (__s64)fd;
    bool heavy = bytes >= HEAVY_BYTES;
    retire_use(thread, slot);
    /* Files on the kernel's own mounts, such as those of memfd_create, are memory. */
    if (FILE_MEMBER(file, f_path.mnt, mnt_flags) & MNT_INTERNAL)
        return NO_SLOT;
    if (slot >= RETIRED_SLOT)
        return spill_slot(thread, file);
    if (!has_room(thread->step, SHARED_USES) &&
        !(heavy && node_quota_used.of[SHARED_USES] < sixteenths(SHARED_USES, HEAVY_FILE_SHARE)))
        return spill_slot(thread, file);

    __u64 serial = new_serial();
    if (!ring_has_room(thread->step, heavy ? PRIORITY_HEAVY_NAME : PRIORITY_NAME) ||
        !send_name(thread, file, serial))
        return spill_slot(thread, file);

    struct file_use_entry *use = add_use(thread, slot, serial);
    if (!use)
        return NO_SLOT;
    use->identity = file->identity;
    return slot;
}

/* A new file can get both the address and the number of a deleted file's inode, so the generation
 * is compared too. */
static __always_inline bool is_use_of(const struct file_use_entry *use,
                                      const struct open_file *file)
{
    return use && use->identity.inode == file->identity.inode &&
           use->identity.number == file->identity.number &&
           use->identity.generation == file->identity.generation;
}

/* `bytes` is what the call moved. */
static __always_inline struct file_use_entry *use_of(struct io_thread *thread, __u32 fd,
                                                     struct open_file *file, __u64 bytes)
{
    struct file_use_entry *use = use_in(thread, SPILL_SLOTS + (__s64)fd);

    return is_use_of(use, file) ? use : use_in(thread, begin_use(thread, fd, file, bytes));
}

struct exiting {
    struct io_thread *thread;
};

static long finish_slot(__u32 slot, struct exiting *exiting)
{
    struct io_thread *thread = exiting->thread;
    struct file_use_entry *use = use_in(thread, slot);

    if (use) {
        finish_use(use);
        thread->use_count--;
    }
    return thread->use_count == 0;
}

/* For a thread that is exiting. */
static __always_inline void finish_uses(struct io_thread *thread)
{
    if (thread->use_count)
        bpf_loop(thread->slot_end, finish_slot, &(struct exiting){thread}, 0);
}
