/* Reading what a BPF iterator writes. */
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/collector/layer.h"

/* The kernel stops a program once it has written this much, which is half of its buffer. */
enum {
    READ_BYTES = 16384
};

/* Without `visit`, all is left in `out`. */
static int read_iterator(struct bpf_link *link, struct buffer *out, size_t size,
                         void (*visit)(const void *record), struct error *error)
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

        size_t length = out->length + got;
        size_t used = 0;
        for (; visit && length - used >= size; used += size)
            visit(out->data + used);
        if (used)
            memmove(out->data, out->data + used, length - used);
        buffer_set_length(out, length - used);
    }
    close(fd);
    return got < 0 ? -1 : 0;
}

int layer_run_iterator(struct bpf_link *link, struct buffer *out, struct error *error)
{
    return read_iterator(link, out, 0, NULL, error);
}

int layer_visit_records(struct bpf_link *link, size_t size, void (*visit)(const void *record),
                        struct error *error)
{
    struct buffer pending = {0};
    int result = read_iterator(link, &pending, size, visit, error);

    buffer_free(&pending);
    return result;
}
