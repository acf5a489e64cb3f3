#include "cli/watch/events.h"

#include <string.h>

enum {
    MAX_EVENT_BYTES = 1 << 20
};

static const char *field_value(const char *line, const char *prefix, const char *otherwise)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : otherwise;
}

static bool dispatch(struct event_reader *reader, char *lines)
{
    const char *type = "", *data = NULL, *id = NULL;

    for (const char *line; (line = strsep(&lines, "\n"));) {
        type = field_value(line, "event: ", type);
        data = field_value(line, "data: ", data);
        id = field_value(line, "id: ", id);
    }
    if (id) {
        buffer_set_length(&reader->last_id, 0);
        buffer_puts(&reader->last_id, id);
    }
    return !data || reader->on_event(type, data, reader->context);
}

bool event_reader_feed(const char *data, size_t length, struct event_reader *reader)
{
    struct buffer *unread = &reader->unread;
    bool go_on = true;

    buffer_append(unread, data, length);
    char *rest = unread->data;
    for (char *end; go_on && (end = strstr(rest, "\n\n")); rest = end + 2) {
        *end = '\0';
        go_on = dispatch(reader, rest);
    }
    size_t left = unread->length - (size_t)(rest - unread->data);
    memmove(unread->data, rest, left);
    buffer_set_length(unread, left);
    return go_on && left <= MAX_EVENT_BYTES;
}

void event_reader_restart(struct event_reader *reader)
{
    buffer_set_length(&reader->unread, 0);
}

void event_reader_free(struct event_reader *reader)
{
    buffer_free(&reader->last_id);
    buffer_free(&reader->unread);
}
