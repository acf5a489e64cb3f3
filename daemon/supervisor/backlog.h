/* The messages that a reporter has yet to acknowledge, and each running step's FRAME_BEGIN:
 * all that a new reporter needs to carry on where a dead one stopped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "lib/wire/reporter_link.h"

enum {
    BACKLOG_MAX_BYTES = 16 << 20
};

/* `{0}` is empty. */
struct backlog {
    struct backlog_entry *entries;
    size_t bytes;
};

/* Returns the length of the whole frame at `data`, 0 if more must come, -1 if it is no frame. */
ssize_t backlog_frame_length(const void *data, size_t available);

/* Past the limit it drops waiting pulses, then checkpoints, then the oldest of the rest. */
void backlog_add(struct backlog *backlog, enum dcprofd_message_type type, const void *frame,
                 size_t length);
/* The next bytes for the reporter, or NULL; backlog_advance says how many it took. */
const void *backlog_peek(const struct backlog *backlog, size_t *length);
void backlog_advance(struct backlog *backlog, size_t length);
void backlog_acknowledge(struct backlog *backlog);
bool backlog_is_acknowledged(const struct backlog *backlog);
/* Whether a step has begun, and the reporter has yet to acknowledge its end. */
bool backlog_has_open_step(const struct backlog *backlog);
/* Starts over for a new reporter, and ends with DCPROFD_CAUGHT_UP. */
void backlog_rewind(struct backlog *backlog);
void backlog_free(struct backlog *backlog);
