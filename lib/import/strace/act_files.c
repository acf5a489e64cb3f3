/* What calls do to files. Access patterns follow the rules of the live io layer. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"
#include "lib/util/alloc.h"

#define MAX_OFFSET (INT64_MAX / 4)

void act_open(struct call *call)
{
    bool at = call->type->spec->operand == ON_PATH_AT;
    struct span flags = argument_at(call->arguments, at + 1);
    bool labelled = span_starts(call->detail, "<");
    struct description *description =
        resolve_new_descriptor(call, labelled ? NULL : resolve_file(call),
                               argument_has_flag(flags, "O_CLOEXEC", O_CLOEXEC));
    struct traced_file *file = description->file;

    resolve_note_real_path(call, description->real_path);
    if (file && (file->deleted || file->renamed_to)) {
        file->special = false; /* a new file has taken the name */
        files_note_exists(file);
    }

    struct file_use *use = call_use_file(call, file, TIME_METADATA);
    description->readable = !span_find(flags, "O_WRONLY");
    description->writable = !span_find(flags, "O_RDONLY");
    description->appends = argument_has_flag(flags, "O_APPEND", O_APPEND);
    description->has_offset = true;
    if (use)
        value_add(&use->opens, 1);
}

static int64_t reread_bytes(struct call *call, const struct traced_file *file, int64_t offset)
{
    struct file_read_range *range;

    HASH_FIND_BYHASHVALUE(hh, call->process->read_ranges, &file, sizeof file, file->hh.hashv,
                          range);
    if (!range) {
        range = xcalloc(1, sizeof *range);
        range->file = file;
        HASH_ADD_BYHASHVALUE(hh, call->process->read_ranges, file, sizeof file, file->hh.hashv,
                             range);
    }
    return access_reread(&range->span, offset, call->value);
}

/* `offset` is NONE for a call that uses, and moves, the descriptor's own. */
static void count_access(struct call *call, struct description *description, struct file_use *use,
                         bool writing, int64_t offset)
{
    struct traced_file *file = description->file;
    bool has_offset =
        known(offset) || (description->has_offset && !(writing && description->appends));

    if (!known(offset)) {
        offset = description->offset;
        description->offset = value_sum(offset, call->value);
        description->has_offset = has_offset;
    }
    if (offset > MAX_OFFSET || call->value > MAX_OFFSET)
        return;

    enum access_kind kind =
        access_classify(&description->access_ends[writing], offset, call->value);
    value_add(&use->consecutive, kind == ACCESS_CONSECUTIVE);
    value_add(kind == ACCESS_RANDOM ? &use->random : &use->sequential, 1);
    if (!has_offset)
        return;
    value_add(&use->misaligned, access_misaligned(offset));
    file->size_bytes = value_max(file->size_bytes, offset + call->value);
    if (!writing)
        value_add(&use->reread_bytes, reread_bytes(call, file, offset));
}

static void move_through_file(struct call *call, struct description *description, bool writing,
                              int64_t offset)
{
    struct file_use *use = call_use_file(call, resolve_description_file(call, description),
                                         writing ? TIME_WRITING : TIME_READING);

    if (!use)
        return;
    value_add(writing ? &use->writes : &use->reads, 1);
    value_add(writing ? &use->write_bytes : &use->read_bytes, call->value);
    histogram_add_size(writing ? &use->write_sizes : &use->read_sizes, call->value);
    value_add(&call->process->amounts[METRIC_FILE_READ_BYTES + writing], call->value);
    if (call->value > 0)
        count_access(call, description, use, writing, offset);
}

/* If the file would have refused this call, the descriptor has been reused for something else by
 * a call that the log lacks. */
static bool is_stale(const struct call *call, const struct description *description, bool writing)
{
    return description->file && (!(writing ? description->writable : description->readable) ||
                                 (call->type->spec->flags & IS_SOCKET_CALL));
}

static void move_bytes(struct call *call, struct description *description, bool writing,
                       int64_t offset)
{
    struct call_stats *stats = &call->type->stats;
    int64_t *amounts = call->process->amounts;

    value_add(writing ? &stats->write_bytes : &stats->read_bytes, call->value);
    if (!(call->type->spec->flags & IS_SOCKET_CALL))
        value_add(&amounts[METRIC_READ_BYTES + writing], call->value);
    if (description && is_stale(call, description, writing))
        description->file = NULL;

    if (description ? description->copies_stream && !description->label
                    : (uint64_t)argument_number(call->arguments) <= 2) {
        value_add(&call->trace->stream_bytes, call->value);
    } else if (!description) {
        if (call->value > 0)
            trace_omit(call->trace, OMITTED_UNKNOWN_DESCRIPTOR);
    } else if (description->tcp) {
        value_add(writing ? &description->tcp->tx_bytes : &description->tcp->rx_bytes, call->value);
        value_add(&amounts[writing ? METRIC_TCP_TX_BYTES : METRIC_TCP_RX_BYTES], call->value);
        description->tcp->established = true;
    } else if (description->label_only && span_starts(span_of(description->label), "socket:")) {
        trace_omit(call->trace, OMITTED_UNKNOWN_SOCKET);
    } else {
        move_through_file(call, description, writing, offset);
    }
}

static int64_t offset_of(const struct call *call)
{
    int flags = call->type->spec->flags;

    if (!(flags & HAS_OFFSET))
        return NONE;
    return argument_number(argument_from_end(call->arguments, (flags & HAS_FLAGS_LAST) != 0));
}

static bool only_peeks(const struct call *call)
{
    int flags = call->type->spec->flags;

    return (flags & IS_SOCKET_CALL) &&
           argument_has_flag(argument_at(call->arguments, flags & HAS_FLAGS_LAST ? 2 : 3),
                             "MSG_PEEK", MSG_PEEK);
}

void act_read(struct call *call)
{
    if (!only_peeks(call))
        move_bytes(call, call->description, false, offset_of(call));
}

void act_write(struct call *call)
{
    move_bytes(call, call->description, true, offset_of(call));
}

/* The result is a number of messages, each of which has its length as its last member. */
static void move_messages(struct call *call, bool writing)
{
    struct span list = argument_at(call->arguments, 1);
    int64_t left = call->value;
    bool is_decoded = span_take(&list, "[");

    for (call->value = 0; is_decoded && left > 0; left--) {
        struct span message = argument_at(list, 0), last = argument_from_end(message, 0);

        if (!span_take(&last, "msg_len="))
            break;
        value_add(&call->value, argument_number(last));
        list = span_after((struct span){message.end, list.end}, ",");
    }
    if (left > 0)
        trace_omit(call->trace, is_decoded ? OMITTED_ABBREVIATED : OMITTED_UNDECODED);
    move_bytes(call, call->description, writing, NONE);
}

void act_read_messages(struct call *call)
{
    if (!only_peeks(call))
        move_messages(call, false);
}

void act_write_messages(struct call *call)
{
    move_messages(call, true);
}

/* The offset behind a pointer is printed in brackets; NULL means the descriptor's own. */
static void move_by_arguments(struct call *call, int descriptor, int offset, bool writing)
{
    struct span place = argument_at(call->arguments, offset);

    move_bytes(call, resolve_descriptor(call->task, argument_at(call->arguments, descriptor)),
               writing, span_starts(place, "[") ? argument_number(place) : NONE);
}

void act_sendfile(struct call *call)
{
    move_by_arguments(call, 1, 2, false);
    move_bytes(call, call->description, true, NONE);
}

void act_copy(struct call *call)
{
    move_by_arguments(call, 0, 1, false);
    move_by_arguments(call, 2, 3, true);
}

void act_seek(struct call *call)
{
    struct description *description = call->description;
    struct file_use *use = call_use_file(call, resolve_file(call), TIME_METADATA);
    struct span third = argument_at(call->arguments, 2);
    int64_t offset = span_starts(third, "[") ? argument_number(third) : call->value; /* _llseek */

    if (!use || !known(offset))
        return;
    value_add(&use->seeks, 1);
    value_add(&use->backward_seeks, description->has_offset
                                        ? offset < description->offset
                                        : span_find(call->arguments, ", -") != NULL);
    if (!description->has_offset) /* so the next access cannot be compared with the last */
        description->access_ends[0] = description->access_ends[1] = offset;
    description->offset = offset;
    description->has_offset = true;
}

void act_stat(struct call *call)
{
    struct traced_file *file = resolve_file(call);
    struct span status = span_after(call->arguments, "_mode=");
    int type = argument_file_type(status);

    if (file) {
        file->special |= file_type_is_special(type);
        if (type == S_IFREG)
            file->size_bytes =
                value_max(file->size_bytes, argument_number(span_after(status, "_size=")));
    }

    struct file_use *use = call_use_file(call, file, TIME_METADATA);
    if (use)
        value_add(&use->stats, 1);
}

void act_metadata(struct call *call)
{
    struct file_use *use = call_use_file(call, resolve_file(call), TIME_METADATA);

    if (use)
        value_add(&use->other_calls, 1);
}

void act_fail_on_file(struct call *call)
{
    struct file_use *use = call_use_file(call, resolve_file(call), TIME_METADATA);

    if (use)
        value_add(&use->failed_calls, 1);
}

void act_sync(struct call *call)
{
    struct file_use *use = call_use_file(call, resolve_file(call), TIME_SYNCING);

    if (use)
        value_add(&use->syncs, 1);
}

/* Stores into it reach the file without a call. The MPI libraries' segments in /dev/shm hold no
 * data of the job's. */
static bool may_write_file(const struct call *call, const struct description *description)
{
    const struct traced_file *file = description ? description->file : NULL;

    return argument_has_flag(argument_at(call->arguments, 2), "PROT_WRITE", PROT_WRITE) &&
           argument_has_flag(argument_at(call->arguments, 3), "MAP_SHARED", MAP_SHARED) &&
           (!description || (file && !file->special && !span_starts(span_of(file->path), "/dev/")));
}

void act_map(struct call *call)
{
    int64_t bytes = argument_number(argument_at(call->arguments, 1));

    value_add(&call->type->stats.mapped_bytes, bytes);
    if (span_is(argument_from_end(call->arguments, 1), "-1") ||
        argument_has_flag(argument_at(call->arguments, 3), "MAP_ANON", MAP_ANONYMOUS))
        return;

    struct description *description =
        resolve_descriptor(call->task, argument_at(call->arguments, 4));
    struct file_use *use =
        call_use_file(call, resolve_description_file(call, description), TIME_METADATA);
    if (may_write_file(call, description))
        profile_note_uncounted(call->trace->profile, "mapped");
    if (!use)
        return;
    value_add(&use->mapped_bytes, bytes);
    value_add(&use->other_calls, 1);
}

/* A ring that the kernel polls needs no call after its setup. */
void act_io_uring(struct call *call)
{
    if (call->type->spec->makes_descriptor)
        resolve_new_descriptor(call, NULL, true);
    if (!call->type->spec->makes_descriptor || span_find(call->arguments, "SETUP_SQPOLL"))
        profile_note_uncounted(call->trace->profile, "io_uring");
}

void act_aio(struct call *call)
{
    profile_note_uncounted(call->trace->profile, "aio");
}
