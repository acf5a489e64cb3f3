/* A log may show thousands of children of a process with thousands of descriptors, so a fork or an
 * exec must not visit them. A table is a radix tree whose branches are shared between copies, and
 * a change copies only the branches on its way. Each link says which of the process's execs closes
 * everything below it, so an exec only counts itself. */
#include "lib/import/strace/descriptors.h"

#include <stdlib.h>
#include <sys/param.h>

#include "lib/util/alloc.h"

#define NEVER INT64_MAX

enum {
    BRANCH_BITS = 3,
    BRANCH_LINKS = 1 << BRANCH_BITS,
};

/* `{0}` leads to nothing. At height 0 it holds one descriptor, and each height above holds
 * BRANCH_LINKS times as many. */
struct tree_link {
    union {
        struct branch *branch;
        struct description *description;
    };
    int64_t closed_at_exec; /* from 1; 0 is closed already */
};

struct branch {
    int references;
    struct tree_link links[BRANCH_LINKS];
};

struct change {
    enum {
        CHANGE_SET,
        CHANGE_CLOSE_RANGE,
        CHANGE_EXEC,
    } kind;
    int64_t first, last;
    struct description *description;
    bool on_exec;
};

struct descriptors {
    int references;
    struct tree_link root;
    int height;
    int64_t execs;
    bool records_changes;
    struct buffer changes;
};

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
    free(description->real_path);
    free(description);
}

static void link_hold(const struct tree_link *link, int height)
{
    if (height == 0)
        description_hold(link->description);
    else if (link->branch)
        link->branch->references++;
}

static void link_release(const struct tree_link *link, int height)
{
    if (height == 0) {
        description_release(link->description);
    } else if (link->branch && --link->branch->references == 0) {
        for (int i = 0; i < BRANCH_LINKS; i++)
            link_release(&link->branch->links[i], height - 1);
        free(link->branch);
    }
}

/* The links below this one, in a branch that no other table has, and each with its own closing. */
static struct tree_link *links_to_change(struct tree_link *link, int height)
{
    struct branch *old = link->branch;

    if (!old || old->references > 1) {
        link->branch = xcalloc(1, sizeof *link->branch);
        if (old) {
            old->references--;
            *link->branch = *old;
        }
        link->branch->references = 1;
        for (int i = 0; i < BRANCH_LINKS; i++)
            link_hold(&link->branch->links[i], height - 1);
    }

    struct tree_link *links = link->branch->links;
    for (int i = 0; i < BRANCH_LINKS && link->closed_at_exec != NEVER; i++)
        links[i].closed_at_exec = MIN(links[i].closed_at_exec, link->closed_at_exec);
    link->closed_at_exec = NEVER;
    return links;
}

static int64_t numbers_at(int height)
{
    return INT64_C(1) << (BRANCH_BITS * height);
}

static int index_of(int64_t number, int height)
{
    return (int)(number >> (BRANCH_BITS * (height - 1))) % BRANCH_LINKS;
}

struct descriptors *descriptors_copy(const struct descriptors *table)
{
    struct descriptors *copy = xcalloc(1, sizeof *copy);

    if (table)
        *copy = (struct descriptors){
            .root = table->root, .height = table->height, .execs = table->execs};
    copy->references = 1;
    link_hold(&copy->root, copy->height);
    return copy;
}

struct descriptors *descriptors_share(struct descriptors *table)
{
    table->references++;
    return table;
}

struct descriptors *descriptors_unshare(struct descriptors *table)
{
    if (table->references == 1)
        return table;
    table->references--;
    return descriptors_copy(table);
}

void descriptors_release(struct descriptors *table)
{
    if (--table->references > 0)
        return;
    descriptors_repeat_changes(table, NULL);
    link_release(&table->root, table->height);
    free(table);
}

struct description *descriptors_find(const struct descriptors *table, int64_t number)
{
    const struct tree_link *link = &table->root;

    if (!known(number) || number >= numbers_at(table->height))
        return NULL;
    for (int height = table->height; link->closed_at_exec > table->execs; height--) {
        if (height == 0)
            return link->description;
        link = &link->branch->links[index_of(number, height)];
    }
    return NULL;
}

static void record(struct descriptors *table, struct change change)
{
    if (!table->records_changes)
        return;
    description_hold(change.description);
    buffer_append(&table->changes, &change, sizeof change);
}

void descriptors_set(struct descriptors *table, int64_t number, struct description *description,
                     bool close_on_exec)
{
    struct tree_link *link = &table->root;

    if (!known(number) || number > INT32_MAX)
        return;
    record(table, (struct change){CHANGE_SET, number, number, description, close_on_exec});
    while (number >= numbers_at(table->height)) {
        struct tree_link lower = *link;

        *link = (struct tree_link){0};
        links_to_change(link, ++table->height)[0] = lower;
    }
    for (int height = table->height; height > 0; height--)
        link = &links_to_change(link, height)[index_of(number, height)];

    struct description *old = link->description;
    link->description = description_hold(description);
    link->closed_at_exec = close_on_exec ? table->execs + 1 : NEVER;
    description_release(old);
}

/* `first` and `last` count from the link's own first descriptor. */
static void close_below(struct tree_link *link, int height, int64_t first, int64_t last,
                        int64_t at_exec)
{
    if (last < 0 || first >= numbers_at(height) || link->closed_at_exec <= at_exec)
        return;
    if (first <= 0 && last >= numbers_at(height) - 1) {
        link->closed_at_exec = at_exec;
        return;
    }

    struct tree_link *links = links_to_change(link, height);
    for (int i = 0; i < BRANCH_LINKS; i++) {
        int64_t start = i * numbers_at(height - 1);

        close_below(&links[i], height - 1, first - start, last - start, at_exec);
    }
}

void descriptors_close_range(struct descriptors *table, int64_t first, int64_t last, bool on_exec)
{
    record(table, (struct change){CHANGE_CLOSE_RANGE, first, last, NULL, on_exec});
    close_below(&table->root, table->height, first, last, on_exec ? table->execs + 1 : 0);
}

void descriptors_exec(struct descriptors *table)
{
    record(table, (struct change){.kind = CHANGE_EXEC});
    table->execs++;
}

void descriptors_record_changes(struct descriptors *table)
{
    table->records_changes |= table->references == 1;
}

static void repeat(const struct change *change, struct descriptors *table)
{
    if (change->kind == CHANGE_SET)
        descriptors_set(table, change->first, change->description, change->on_exec);
    else if (change->kind == CHANGE_CLOSE_RANGE)
        descriptors_close_range(table, change->first, change->last, change->on_exec);
    else
        descriptors_exec(table);
}

void descriptors_repeat_changes(struct descriptors *table, struct descriptors *other)
{
    struct change change;

    table->records_changes = false;
    for (size_t at = 0; at < table->changes.length; at += sizeof change) {
        memcpy(&change, table->changes.data + at, sizeof change);
        if (other)
            repeat(&change, other);
        description_release(change.description);
    }
    buffer_free(&table->changes);
}
