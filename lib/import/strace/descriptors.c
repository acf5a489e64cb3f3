#include <stdlib.h>

#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"

struct description *description_create(struct traced_file *file)
{
    struct description *description = xcalloc(1, sizeof *description);

    description->file = file;
    description->readable = description->writable = true;
    return description;
}

struct description *description_hold(struct description *description)
{
    if (description)
        description->references++;
    return description;
}

void description_release(struct description *description)
{
    if (!description || --description->references > 0)
        return;
    if (description->tcp)
        tcp_socket_finish(description->tcp);
    free(description->label);
    free(description);
}

struct descriptors *descriptors_copy(const struct descriptors *table)
{
    struct descriptors *copy = xcalloc(1, sizeof *copy);

    copy->references = 1;
    for (struct descriptor *each = table ? table->by_number : NULL; each; each = each->hh.next)
        descriptors_set(copy, each->number, each->description, each->close_on_exec);
    return copy;
}

void descriptors_release(struct descriptors *table)
{
    if (--table->references > 0)
        return;
    while (table->by_number)
        descriptors_set(table, table->by_number->number, NULL, false);
    free(table);
}

struct descriptor *descriptors_find(const struct descriptors *table, int64_t number)
{
    struct descriptor *descriptor;

    HASH_FIND_BYHASHVALUE(hh, table->by_number, &number, sizeof number, (unsigned)number,
                          descriptor);
    return descriptor;
}

void descriptors_set(struct descriptors *table, int64_t number, struct description *description,
                     bool close_on_exec)
{
    struct descriptor *old = descriptors_find(table, number);

    if (description) {
        struct descriptor *added = xcalloc(1, sizeof *added);

        *added = (struct descriptor){number, description_hold(description), close_on_exec, {0}};
        HASH_ADD_BYHASHVALUE(hh, table->by_number, number, sizeof number, (unsigned)number, added);
    }
    if (old) {
        HASH_DELETE(hh, table->by_number, old);
        description_release(old->description);
        free(old);
    }
}
