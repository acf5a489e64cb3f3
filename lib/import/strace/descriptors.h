/* Descriptor tables, as the kernel keeps them: threads share a table, fork copies it, and copied or
 * duplicated descriptors share one description, with its offset. */
#pragma once

#include <netinet/in.h>

#include "lib/import/strace/files.h"

struct socket_end {
    char address[INET6_ADDRSTRLEN]; /* empty if unknown */
    int64_t port;
};

struct tcp_socket {
    struct socket_end local, remote;
    const char *role; /* NULL until a connect or an accept */
    bool established, failed;
    int64_t tx_bytes, rx_bytes;
    int64_t rank;
    struct trace *trace;
};

/* What is neither a file nor a TCP socket has neither. */
struct description {
    int references;
    char *label;     /* what -y last said */
    char *real_path; /* the path in that, or NULL; after a rename, not the file's */
    struct tcp_socket *tcp;
    struct traced_file *file;
    int64_t offset;
    bool placed; /* otherwise `offset` counts from an unknown start */
    bool readable, writable, appends;
    bool copies_stream;       /* a standard one, which the log does not explain */
    bool is_unexplained;      /* only its label is known */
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
/* Gives up a share in the table, for one that nobody else changes. */
struct descriptors *descriptors_unshare(struct descriptors *table);
void descriptors_release(struct descriptors *table);

struct description *descriptors_find(const struct descriptors *table, int64_t number);
/* With NULL, closes it. */
void descriptors_set(struct descriptors *table, int64_t number, struct description *description,
                     bool close_on_exec);
void descriptors_close_range(struct descriptors *table, int64_t first, int64_t last, bool on_exec);
void descriptors_exec(struct descriptors *table);

/* For a copy that may have been made from the wrong table: what is done to it between these two
 * calls can be done to another. `other` may be NULL. Shared tables are left alone. */
void descriptors_record_changes(struct descriptors *table);
void descriptors_repeat_changes(struct descriptors *table, struct descriptors *other);
