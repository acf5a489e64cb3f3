/* Descriptor tables, as the kernel keeps them: threads share a table, fork copies it, and copied or
 * duplicated descriptors share one description, with its offset. */
#pragma once

#include "lib/import/strace/files.h"
#include "lib/import/strace/tcp_socket.h"

/* An open file description. For a pipe, a terminal and the like, `tcp` and `file` are both NULL. */
struct description {
    int references;
    char *label;     /* what -y last said */
    char *real_path; /* the path in that, or NULL; after a rename, not the file's */
    struct tcp_socket *tcp;
    struct traced_file *file;
    int64_t offset;
    bool has_offset; /* otherwise `offset` counts from an unknown start */
    bool readable, writable, appends;
    bool copies_stream;       /* of a standard stream that was open before the log began */
    bool label_only;          /* the log does not show its opening */
    long long access_ends[2]; /* of reads, and of writes */
};

struct descriptors;

/* With no reference yet. */
struct description *description_create(struct traced_file *file);
/* Both accept NULL. */
struct description *description_hold(struct description *description);
void description_release(struct description *description);

/* Copies nothing from NULL. It takes no longer, and no more memory, for a larger table. */
struct descriptors *descriptors_copy(const struct descriptors *table);
struct descriptors *descriptors_share(struct descriptors *table);
/* Returns a private copy if the table is shared, and releases the original. */
struct descriptors *descriptors_unshare(struct descriptors *table);
void descriptors_release(struct descriptors *table);

struct description *descriptors_find(const struct descriptors *table, int64_t number);
/* With NULL, closes it. */
void descriptors_set(struct descriptors *table, int64_t number, struct description *description,
                     bool close_on_exec);
void descriptors_close_range(struct descriptors *table, int64_t first, int64_t last, bool on_exec);
void descriptors_exec(struct descriptors *table);

/* For a child whose parent was only guessed. The first call starts recording the changes to its
 * table; the second applies them to `other`, a copy of the real parent's.
 * `other` may be NULL. Shared tables are left alone. */
void descriptors_record_changes(struct descriptors *table);
void descriptors_repeat_changes(struct descriptors *table, struct descriptors *other);
