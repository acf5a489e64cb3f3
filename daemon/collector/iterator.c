#include "daemon/collector/iterator.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/collector/events.h"

/* The kernel stops a program once it has written this much, which is half of its buffer. */
enum {
    READ_BYTES = 16384
};

struct visitor {
    struct collector *collector;
    size_t size;
    record_visitor visit;
};

/* Removes the whole records from the buffer, and leaves the start of the next. */
static void visit_records(const struct visitor *visitor, struct buffer *pending)
{
    size_t used = 0;

    for (; pending->length - used >= visitor->size; used += visitor->size) {
        const struct event_header *record = (const void *)(pending->data + used);
        struct step *step = step_find(visitor->collector, record->step);

        if (!step)
            continue;
        events_drain_for(step, record->process);
        visitor->visit(step, record);
    }
    memmove(pending->data, pending->data + used, pending->length - used);
    buffer_set_length(pending, pending->length - used);
}

static int read_iterator(struct bpf_link *link, struct buffer *out, const struct visitor *visitor,
                         struct error *error)
{
    int fd = bpf_iter_create(bpf_link__fd(link));
    ssize_t got;

    if (fd < 0)
        return error_errno(error, "cannot start a BPF iterator");
    while ((got = read(fd, buffer_reserve(out, READ_BYTES), READ_BYTES)) != 0) {
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (got < 0) {
            error_errno(error, "cannot read a BPF iterator");
            break;
        }
        buffer_set_length(out, out->length + got);
        if (visitor)
            visit_records(visitor, out);
    }
    close(fd);
    return got < 0 ? -1 : 0;
}

int iterator_run(struct bpf_link *link, struct buffer *out, struct error *error)
{
    return read_iterator(link, out, NULL, error);
}

int iterator_visit(struct collector *collector, struct bpf_link *link, size_t size,
                   record_visitor visit, struct error *error)
{
    struct buffer pending = {0};
    int result = read_iterator(link, &pending, &(struct visitor){collector, size, visit}, error);

    buffer_free(&pending);
    return result;
}
