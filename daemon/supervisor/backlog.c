#include "daemon/supervisor/backlog.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/wire/part_frame.h"
#include "lib/wire/run_key.h"

enum {
    MAX_NODE_LIST_BYTES = 1 << 20
};

struct backlog_entry {
    struct backlog_entry *prev, *next;
    struct part_frame frame; /* zeroes in a message without one */
    bool acknowledged;
    size_t sent;
    size_t length; /* of the message and what follows it */
    struct dcprofd_message message[];
};

ssize_t backlog_frame_length(const void *data, size_t available)
{
    struct part_frame frame;

    if (available < sizeof frame)
        return 0;
    memcpy(&frame, data, sizeof frame);
    if (frame.version != PART_FRAME_VERSION || frame.type < FRAME_BEGIN ||
        frame.type > FRAME_LOST || frame.body_bytes > PART_FRAME_MAX_BODY_BYTES ||
        frame.node_list_bytes > MAX_NODE_LIST_BYTES)
        return -1;
    size_t length = sizeof frame + frame.node_list_bytes + frame.body_bytes;
    return available < length ? 0 : (ssize_t)length;
}

static void remove_entry(struct backlog *backlog, struct backlog_entry *entry)
{
    backlog->bytes -= entry->length;
    DL_DELETE(backlog->entries, entry);
    free(entry);
}

/* FRAME_BEGIN is dropped last: with it, a step whose final part was dropped is reported as lost. */
static void drop_to_limit(struct backlog *backlog)
{
    static const uint32_t cheapest_first[] = {FRAME_PULSE, FRAME_CHECKPOINT, FRAME_LOST,
                                              FRAME_FINAL, FRAME_BEGIN};
    struct backlog_entry *entry, *next;

    for (size_t i = 0; i < ARRAY_SIZE(cheapest_first); i++) {
        DL_FOREACH_SAFE (backlog->entries, entry, next) {
            if (backlog->bytes <= BACKLOG_MAX_BYTES)
                return;
            if (entry->frame.type != cheapest_first[i] || entry->sent > 0)
                continue;
            log_line("the reporter is too far behind: dropped round %u of step %u.%.31s",
                     entry->frame.round, entry->frame.key.job_id, entry->frame.key.step);
            remove_entry(backlog, entry);
        }
    }
}

void backlog_add(struct backlog *backlog, enum dcprofd_message_type type, const void *frame,
                 size_t length)
{
    struct backlog_entry *entry =
        xcalloc(1, sizeof *entry + sizeof(struct dcprofd_message) + length);

    entry->length = sizeof(struct dcprofd_message) + length;
    entry->message[0] = (struct dcprofd_message){REPORTER_LINK_VERSION, type, (uint32_t)length};
    if (frame) {
        memcpy(&entry->frame, frame, sizeof entry->frame);
        memcpy(entry->message + 1, frame, length);
    }
    DL_APPEND(backlog->entries, entry);
    backlog->bytes += entry->length;
    drop_to_limit(backlog);
}

static struct backlog_entry *first_unsent(const struct backlog *backlog)
{
    struct backlog_entry *entry = backlog->entries;

    while (entry && entry->sent == entry->length)
        entry = entry->next;
    return entry;
}

static struct backlog_entry *first_unacknowledged(const struct backlog *backlog)
{
    struct backlog_entry *entry = backlog->entries;

    while (entry && entry->acknowledged)
        entry = entry->next;
    return entry;
}

const void *backlog_peek(const struct backlog *backlog, size_t *length)
{
    const struct backlog_entry *entry = first_unsent(backlog);

    if (!entry)
        return NULL;
    *length = entry->length - entry->sent;
    return (const char *)entry->message + entry->sent;
}

void backlog_advance(struct backlog *backlog, size_t length)
{
    first_unsent(backlog)->sent += length;
}

static bool ends(const struct backlog_entry *entry, const struct backlog_entry *beginning)
{
    return entry->message->type == DCPROFD_COLLECTOR_GONE ||
           ((entry->frame.type == FRAME_FINAL || entry->frame.type == FRAME_LOST) &&
            run_key_equal(&entry->frame.key, &beginning->frame.key));
}

void backlog_acknowledge(struct backlog *backlog)
{
    struct backlog_entry *entry = first_unacknowledged(backlog);

    if (!entry || entry->sent < entry->length)
        return;
    for (struct backlog_entry *earlier = backlog->entries, *next; earlier != entry;
         earlier = next) {
        next = earlier->next;
        if (ends(entry, earlier))
            remove_entry(backlog, earlier);
    }
    if (entry->frame.type == FRAME_BEGIN)
        entry->acknowledged = true;
    else
        remove_entry(backlog, entry);
}

bool backlog_is_acknowledged(const struct backlog *backlog)
{
    return !first_unacknowledged(backlog);
}

bool backlog_has_open_step(const struct backlog *backlog)
{
    const struct backlog_entry *entry = backlog->entries;

    while (entry && entry->frame.type != FRAME_BEGIN)
        entry = entry->next;
    return entry;
}

void backlog_rewind(struct backlog *backlog)
{
    struct backlog_entry *entry, *next;

    DL_FOREACH_SAFE (backlog->entries, entry, next) {
        if (entry->acknowledged)
            entry->message->type = DCPROFD_RESUMED_FRAME;
        entry->acknowledged = false;
        entry->sent = 0;
        if (entry->message->type == DCPROFD_CAUGHT_UP)
            remove_entry(backlog, entry);
    }
    backlog_add(backlog, DCPROFD_CAUGHT_UP, NULL, 0);
}

void backlog_free(struct backlog *backlog)
{
    while (backlog->entries)
        remove_entry(backlog, backlog->entries);
}
