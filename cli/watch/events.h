/* Splits a stream of server-sent events, which arrives in pieces of any size. */
#pragma once

#include <stdbool.h>

#include "lib/util/buffer.h"

struct event_reader {
    /* `type` is empty for an unnamed event. Returning false ends the reading. */
    bool (*on_event)(const char *type, const char *data, void *context);
    void *context;
    struct buffer last_id; /* of the last whole event */
    struct buffer unread;
};

/* Returns whether to read on. */
bool event_reader_feed(const char *data, size_t length, struct event_reader *reader);
/* Forgets an event that a broken connection cut short. */
void event_reader_restart(struct event_reader *reader);
void event_reader_free(struct event_reader *reader);
