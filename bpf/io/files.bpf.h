/* The io layer: what each kind of call adds to a file's figures. */
#pragma once

#include "bpf/io/non_file_io.bpf.h"
#include "bpf/io/uses.bpf.h"

enum {
    /* Transfers below this do not count as the file I/O for which the budget may be exceeded. */
    TINY_BYTES = 512
};

static __always_inline void update_use(struct file_use_entry *use, const struct io_thread *thread,
                                       const struct open_file *file)
{
    use->last_ns = thread->left_ns;
    use->deleted = file->links == 0;
    if (file->size > use->size)
        use->size = file->size;
}

/* Darshan's bins: each term is 1 if the size is beyond that end. */
static __always_inline __u64 transfer_bin(__u64 size)
{
    if (size <= 100)
        return 0;
#define BEYOND(end) (((end##ULL) - size) >> 63)
    __u64 bin = 1 + BEYOND(1024) + BEYOND(10240) + BEYOND(102400) + BEYOND(1048576) +
                BEYOND(4194304) + BEYOND(10485760) + BEYOND(104857600) + BEYOND(1073741824);
#undef BEYOND

    bin = opaque(bin);
    return bin < TRANSFER_BINS ? bin : TRANSFER_BINS - 1;
}

/* The offset at which the transfer that has just ended began. */
static __always_inline long long start_offset(const struct io_thread *thread, __u8 nth, __u8 form,
                                              const struct open_file *file)
{
    long long offset = argument(thread, nth);

    if (form == OFFSET_HALVES)
        offset |= argument(thread, nth + 1) << 32;
    if (nth && form >= OFFSET_POINTER && offset) {
        long long end = 0;

        bpf_probe_read_user(&end, form == OFFSET_POINTER ? 8 : 4, (void *)offset);
        return end - thread->result;
    }
    if (nth && form < OFFSET_POINTER && offset >= 0)
        return offset;
    return file->position - thread->result;
}

__noinline int note_fuse_server(struct io_thread *thread)
{
    if (thread)
        thread->serves_fuse = event_send(&(struct event_header){thread->process, thread->step,
                                                                files_layer, IO_EVENT_SERVES_FUSE},
                                         sizeof(struct event_header));
    return 0;
}

/* A gap counts as a stride only if the program asked for it, by an offset or a seek. Other
 * processes that append to the same file leave gaps too. */
static __always_inline void note_order(struct file_use_entry *use, __u32 direction,
                                       long long offset, __u64 bytes, bool positioned)
{
    bool has_moved = use->ends[direction & 1] > 0;
    enum access_kind kind = access_classify(&use->ends[direction & 1], offset, bytes);

    use->figures.accesses[kind]++;
    use->figures.strided += kind == ACCESS_FORWARD && has_moved && (positioned || use->skipped);
    use->figures.misaligned += access_misaligned(offset);
    use->skipped = false;
}

/* Inlined, because reads and writes must be cheap: on some processors a return takes 10 ns. */
static __always_inline void note_transfer(struct io_thread *thread, struct task_struct *task,
                                          __u32 direction, struct operand operand, __u8 form)
{
    __u32 fd = argument(thread, operand.fd);

    if (!read_open_file(task, fd, &thread->file)) {
        if (direction == READING && !thread->serves_fuse && is_fuse_device(task, fd))
            note_fuse_server(thread);
        return;
    }

    __u64 bytes = thread->result;
    struct file_use_entry *use = use_of(thread, fd, &thread->file, bytes);
    if (!use)
        return;

    struct transfers *moved = &use->figures.moved[direction & 1];
    update_use(use, thread, &thread->file);
    if (bytes >= TINY_BYTES)
        this_meter()->file_bytes += bytes;
    moved->bytes += bytes;
    moved->sizes[transfer_bin(bytes)]++;
    update_min_max(&moved->min_plus_1, &moved->max, bytes);
    if (thread->latency_ns != UNTIMED)
        spread_add(&moved->latency, thread->latency_ns, false);
    if (bytes == 0 || use->spilled)
        return;

    long long offset = start_offset(thread, operand.offset, form, &thread->file);
    note_order(use, direction, offset, bytes, operand.offset);
    if (direction == READING)
        use->figures.reread_bytes += access_reread(&use->span, offset, bytes);
}

__noinline int note_copy_end(struct io_thread *thread, __u32 direction)
{
    if (!thread)
        return 0;

    struct syscall_spec spec = spec_of(thread->number);
    note_transfer(thread, bpf_get_current_task_btf(), direction,
                  direction == READING ? spec.first : spec.second, spec.form);
    return 0;
}

static __always_inline bool is_file(struct task_struct *task, __u32 fd)
{
    struct open_file file;

    return read_open_file(task, fd, &file);
}

/* A copy between two files gives each half of its time, so that sums of time stay true. */
static __always_inline int note_copy(struct io_thread *thread, struct syscall_spec spec)
{
    __u32 source = argument(thread, spec.first.fd), target = argument(thread, spec.second.fd);
    if (thread->latency_ns != UNTIMED && is_file(bpf_get_current_task_btf(), source) &&
        is_file(bpf_get_current_task_btf(), target))
        thread->latency_ns = (__u64)thread->latency_ns / 2;
    note_copy_end(thread, READING);
    note_copy_end(thread, WRITING);
    return 0;
}

static __always_inline void add_metadata(struct use_figures *figures,
                                         const struct io_thread *thread, __u32 kind)
{
    if (kind == CALL_SYNC && !failed(thread))
        figures->sync_ns += time_spent(thread);
    else
        figures->metadata_ns += time_spent(thread);

    if (failed(thread))
        figures->errors++;
    else if (kind == CALL_OPEN)
        figures->opens++;
    else if (kind == CALL_CLOSE)
        figures->closes++;
    else if (kind == CALL_STAT)
        figures->stats++;
    else if (kind == CALL_SEEK)
        figures->seeks++;
    else if (kind == CALL_SYNC)
        figures->syncs++;
    else
        figures->others++;
}

enum {
    PROTECTION_WRITE = 2,
    PROTECTION_EXECUTE = 4,
    MAP_IS_SHARED = 1,
    MAP_IS_ANONYMOUS = 0x20,
    MAP_DENIES_WRITE = 0x800, /* only the dynamic loader asks for it */
};

/* Of the current mmap. */
static __always_inline enum mapping mapping_asked_for(const struct io_thread *thread)
{
    __u64 protection = thread->arguments[3], flags = thread->arguments[4];

    if (protection & PROTECTION_EXECUTE || flags & (MAP_IS_ANONYMOUS | MAP_DENIES_WRITE))
        return MAPPED_NEVER;
    return protection & PROTECTION_WRITE && flags & MAP_IS_SHARED ? MAPPED_TO_WRITE
                                                                  : MAPPED_TO_READ;
}

/* Any other call on a descriptor, and any that failed. */
__noinline int note_descriptor_call(struct io_thread *thread, __u32 fd, __u32 kind)
{
    if (!thread || !read_open_file(bpf_get_current_task_btf(), fd, &thread->file))
        return 0;
    if (kind == CALL_OPEN)
        retire_use(thread, SPILL_SLOTS + (__s64)fd);

    struct file_use_entry *use = use_of(thread, fd, &thread->file, 0);
    if (!use)
        return 0;
    update_use(use, thread, &thread->file);
    add_metadata(&use->figures, thread, kind);
    if (failed(thread))
        return 0;
    if (kind == CALL_MAP) {
        use->figures.mapped_bytes += thread->arguments[2];
        use->mapping = max_s64(use->mapping, mapping_asked_for(thread));
    }
    if (kind == CALL_SEEK && thread->latency_ns != UNTIMED) {
        use->figures.backward_seeks += thread->file.position < thread->on_entry;
        use->skipped |= thread->file.position > thread->on_entry;
    }
    return 0;
}

/* An mmap that the hooks do not see. The kernel may look for room twice, so lengths are not added.
 */
__noinline int note_untraced_mapping(struct io_thread *thread)
{
    if (!thread || mapping_asked_for(thread) == MAPPED_NEVER ||
        !read_open_file(bpf_get_current_task_btf(), thread->arguments[5], &thread->file))
        return 0;
    thread->left_ns = bpf_ktime_get_ns();
    thread->latency_ns = UNTIMED;

    struct file_use_entry *use =
        use_of(thread, thread->arguments[5], &thread->file, thread->arguments[2]);
    if (!use)
        return 0;
    update_use(use, thread, &thread->file);
    use->figures.mapped_bytes = max_s64(use->figures.mapped_bytes, thread->arguments[2]);
    use->mapping = max_s64(use->mapping, mapping_asked_for(thread));
    return 0;
}

/* close and lseek change the file or its offset, so both are read on entry. */
__noinline int note_entry(struct io_thread *thread, __u32 kind)
{
    if (!thread)
        return 0;

    __u32 fd = thread->arguments[1];
    thread->on_entry = NO_SLOT;
    if (!read_open_file(bpf_get_current_task_btf(), fd, &thread->file))
        return 0;
    if (kind == CALL_SEEK) {
        thread->on_entry = thread->file.position;
        return 0;
    }
    thread->on_entry = SPILL_SLOTS + (__s64)fd;
    if (!is_use_of(use_in(thread, thread->on_entry), &thread->file))
        thread->on_entry = begin_use(thread, fd, &thread->file, 0);

    struct file_use_entry *use = use_in(thread, thread->on_entry);
    if (use)
        update_use(use, thread, &thread->file);
    return 0;
}

static __always_inline void note_in_slot(struct io_thread *thread, __s64 slot, __u32 kind)
{
    struct file_use_entry *use = use_in(thread, slot);

    if (use) {
        use->last_ns = thread->left_ns;
        add_metadata(&use->figures, thread, kind);
    }
}

/* Everything but a read or write that succeeded. */
__noinline int note_other_file_call(struct io_thread *thread)
{
    if (!thread)
        return 0;

    struct syscall_spec spec = spec_of(thread->number);
    __s32 fd = argument(thread, spec.first.fd);
    if (spec.kind == CALL_CLOSE) {
        if (thread->latency_ns == UNTIMED || thread->on_entry == NO_SLOT)
            return 0;
        note_in_slot(thread, thread->on_entry, CALL_CLOSE);
        return thread->on_entry >= SPILL_SLOTS ? retire_use(thread, thread->on_entry) : 0;
    }
    if (spec.kind == CALL_MAP && thread->arguments[4] & MAP_IS_ANONYMOUS)
        return 0;
    if (spec.kind == CALL_COPY && !failed(thread))
        return note_copy(thread, spec);
    if (spec.kind == CALL_OPEN && !failed(thread))
        return note_descriptor_call(thread, thread->result, CALL_OPEN);
    /* An empty path means the descriptor itself. */
    if (!spec.first.path || !first_character(argument(thread, spec.first.path)))
        return note_descriptor_call(thread, fd, spec.kind);
    if (!send_path_call(thread))
        note_in_slot(thread, spill_slot(thread, NULL), spec.kind);
    return 0;
}

/* Accounts for a call that has just returned. */
static __always_inline void note_for_files(struct io_thread *thread, struct task_struct *task,
                                           struct syscall_spec spec)
{
    /* Time spent waiting for a CPU does not count as the file system's. */
    if (thread->latency_ns != UNTIMED)
        thread->latency_ns =
            max_s64(thread->latency_ns - (run_delay_ns(task) - thread->cpu_wait_ns), 0);
    if ((spec.kind == CALL_READ || spec.kind == CALL_WRITE) && thread->result >= 0)
        note_transfer(thread, task, spec.kind == CALL_WRITE, spec.first, spec.form);
    else if (spec.kind >= CALL_READ)
        note_other_file_call(thread);
    else if (thread->result <= 0)
        return;
    else if (spec.kind == CALL_PEER_READ)
        count_non_file_io(thread, NON_FILE_READ_FROM_PEER, thread->arguments[1], thread->result);
    else if (spec.kind == CALL_PEER_WRITE)
        count_non_file_io(thread, NON_FILE_WRITTEN_TO_PEER, thread->arguments[1], thread->result);
    else if (spec.kind == CALL_SUBMIT)
        count_non_file_io(thread, NON_FILE_ASYNC_REQUESTS, 0, thread->result);
}
