/* What calls do to files. Access patterns follow the rules of the live io layer. */
#include <fcntl.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"

#define MAX_OFFSET (INT64_MAX / 4)

struct file_use *call_use_file(struct call *call, struct traced_file *file, enum file_time kind)
{
    struct charge *charge = &call->task->charge;

    if (!file || file->special)
        return NULL;
    charge->files[charge->file_count] = file;
    charge->kinds[charge->file_count++] = kind;
    return files_use(&call->trace->files, file);
}

void act_open(struct call *call)
{
    bool at = call->type->rule->subject == ON_PATH_AT;
    struct span flags = argument_at(call->arguments, at + 1);
    bool labelled = span_starts(call->detail, "<");
    struct description *description =
        subject_new_descriptor(call, labelled ? NULL : subject_file(call),
                               argument_has_flag(flags, "O_CLOEXEC", O_CLOEXEC));
    struct traced_file *file = description->file;

    if (file && file->unlinked &&
        (argument_has_flag(flags, "O_CREAT", O_CREAT) || strcmp(call->type->name, "creat") == 0))
        file->special = file->unlinked = false; /* a new file has taken the name */

    struct file_use *use = call_use_file(call, file, TIME_METADATA);
    description->readable = !span_find(flags, "O_WRONLY");
    description->writable = !span_find(flags, "O_RDONLY");
    description->appends = argument_has_flag(flags, "O_APPEND", O_APPEND);
    description->placed = true;
    if (use)
        value_add(&use->opens, 1);
}

static int64_t reread_bytes(struct call *call, const struct traced_file *file, int64_t offset)
{
    struct file_reading *reading;

    HASH_FIND_BYHASHVALUE(hh, call->process->readings, &file, sizeof file, file->hh.hashv, reading);
    if (!reading) {
        reading = xcalloc(1, sizeof *reading);
        reading->file = file;
        HASH_ADD_BYHASHVALUE(hh, call->process->readings, file, sizeof file, file->hh.hashv,
                             reading);
    }
    return access_reread(&reading->span, offset, call->value);
}

/* `offset` is NONE for a call that uses, and moves, the descriptor's own. */
static void count_access(struct call *call, struct description *description, struct file_use *use,
                         bool writing, int64_t offset)
{
    struct traced_file *file = description->file;
    bool placed = known(offset) || (description->placed && !(writing && description->appends));

    if (!known(offset)) {
        offset = description->offset;
        description->offset = value_sum(offset, call->value);
        description->placed = placed;
    }
    if (offset > MAX_OFFSET || call->value > MAX_OFFSET)
        return;

    enum access_kind kind =
        access_classify(&description->access_ends[writing], offset, call->value);
    value_add(&use->consecutive, kind == ACCESS_CONSECUTIVE);
    value_add(kind == ACCESS_RANDOM ? &use->random : &use->sequential, 1);
    if (!placed)
        return;
    value_add(&use->misaligned, access_misaligned(offset));
    file->size_bytes = value_max(file->size_bytes, offset + call->value);
    if (!writing)
        value_add(&use->reread_bytes, reread_bytes(call, file, offset));
}

static void move_through_file(struct call *call, struct description *description, bool writing,
                              int64_t offset)
{
    struct file_use *use = call_use_file(call, description_file(call, description),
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

/* A call that the file would have refused shows that the log lacks the one that replaced it. */
static bool is_stale(const struct call *call, const struct description *description, bool writing)
{
    return description->file && (!(writing ? description->writable : description->readable) ||
                                 (call->type->rule->variant & IS_SOCKET_CALL));
}

static void move_bytes(struct call *call, struct description *description, bool writing,
                       int64_t offset)
{
    struct call_stats *stats = &call->type->stats;
    int64_t *amounts = call->process->amounts;

    value_add(writing ? &stats->write_bytes : &stats->read_bytes, call->value);
    if (!(call->type->rule->variant & IS_SOCKET_CALL))
        value_add(&amounts[METRIC_READ_BYTES + writing], call->value);
    if (description && is_stale(call, description, writing))
        description->file = NULL;

    if (!description) {
        bool is_stream = (uint64_t)argument_number(call->arguments) <= 2;

        value_add(is_stream ? &call->trace->stream_bytes : &call->trace->unplaced_bytes,
                  call->value);
    } else if (description->copies_stream && !description->label) {
        value_add(&call->trace->stream_bytes, call->value);
    } else if (description->tcp) {
        value_add(writing ? &description->tcp->tx_bytes : &description->tcp->rx_bytes, call->value);
        value_add(&amounts[writing ? METRIC_TCP_TX_BYTES : METRIC_TCP_RX_BYTES], call->value);
        description->tcp->established = true;
    } else {
        move_through_file(call, description, writing, offset);
    }
}

static int64_t offset_of(const struct call *call)
{
    int variant = call->type->rule->variant;

    if (!(variant & HAS_OFFSET))
        return NONE;
    return argument_number(argument_from_end(call->arguments, (variant & HAS_FLAGS_LAST) != 0));
}

void act_read(struct call *call)
{
    if (!(call->type->rule->variant & IS_SOCKET_CALL) || !span_find(call->arguments, "MSG_PEEK"))
        move_bytes(call, call->subject, false, offset_of(call));
}

void act_write(struct call *call)
{
    move_bytes(call, call->subject, true, offset_of(call));
}

/* The offset behind a pointer is printed in brackets; NULL means the descriptor's own. */
static void move_by_arguments(struct call *call, int descriptor, int offset, bool writing)
{
    struct span place = argument_at(call->arguments, offset);

    move_bytes(call, subject_description(call->task, argument_at(call->arguments, descriptor)),
               writing, span_starts(place, "[") ? argument_number(place) : NONE);
}

void act_sendfile(struct call *call)
{
    move_by_arguments(call, 1, 2, false);
    move_bytes(call, call->subject, true, NONE);
}

void act_copy(struct call *call)
{
    move_by_arguments(call, 0, 1, false);
    move_by_arguments(call, 2, 3, true);
}

void act_seek(struct call *call)
{
    struct description *description = call->subject;
    struct file_use *use = call_use_file(call, subject_file(call), TIME_METADATA);
    struct span third = argument_at(call->arguments, 2);
    int64_t offset = span_starts(third, "[") ? argument_number(third) : call->value; /* _llseek */

    if (!use || !known(offset))
        return;
    value_add(&use->seeks, 1);
    value_add(&use->backward_seeks, description->placed
                                        ? offset < description->offset
                                        : span_find(call->arguments, ", -") != NULL);
    if (!description->placed) /* so the next access cannot be compared with the last */
        description->access_ends[0] = description->access_ends[1] = offset;
    description->offset = offset;
    description->placed = true;
}

/* `type` is what follows S_IF in a mode. */
static bool is_special_type(struct span type)
{
    return span_starts(type, "CHR") || span_starts(type, "IFO") || span_starts(type, "SOCK");
}

void act_stat(struct call *call)
{
    struct traced_file *file = subject_file(call);
    struct span status = span_after(call->arguments, "_mode=S_IF");

    if (file) {
        file->special |= is_special_type(status);
        if (span_starts(status, "REG"))
            file->size_bytes =
                value_max(file->size_bytes, argument_number(span_after(status, "_size=")));
    }

    struct file_use *use = call_use_file(call, file, TIME_METADATA);
    if (use)
        value_add(&use->stats, 1);
}

void act_metadata(struct call *call)
{
    struct file_use *use = call_use_file(call, subject_file(call), TIME_METADATA);

    if (use)
        value_add(&use->other_calls, 1);
}

void act_make_node(struct call *call)
{
    struct traced_file *file = subject_file(call);
    struct span mode = argument_at(call->arguments, (call->type->rule->subject == ON_PATH_AT) + 1);

    if (file) {
        file->special = is_special_type(span_after(mode, "S_IF"));
        file->unlinked = false;
    }
    act_metadata(call);
}

void act_unlink(struct call *call)
{
    struct traced_file *file = subject_file(call);

    if (file)
        file->unlinked = true;
    act_metadata(call);
}

void call_fail_on_file(struct call *call)
{
    struct file_use *use = call_use_file(call, subject_file(call), TIME_METADATA);

    if (use)
        value_add(&use->failed_calls, 1);
}

void act_sync(struct call *call)
{
    struct file_use *use = call_use_file(call, subject_file(call), TIME_SYNCING);

    if (use)
        value_add(&use->syncs, 1);
}

void act_map(struct call *call)
{
    int64_t bytes = argument_number(argument_at(call->arguments, 1));

    value_add(&call->type->stats.mapped_bytes, bytes);
    if (span_is(argument_from_end(call->arguments, 1), "-1"))
        return;

    struct description *description =
        subject_description(call->task, argument_at(call->arguments, 4));
    struct file_use *use = call_use_file(call, description_file(call, description), TIME_METADATA);
    if (!use)
        return;
    value_add(&use->mapped_bytes, bytes);
    value_add(&use->other_calls, 1);
}

void act_async(struct call *call)
{
    words_add(&call->trace->profile->quality.blind_spots,
              "The program used io_uring or AIO, whose bytes strace does not show.");
}
