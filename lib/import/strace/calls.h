/* The system calls of a log, and what is done about each. */
#pragma once

#include "lib/import/span.h"
#include "lib/profile/profile.h"

struct call;

/* What a call's first arguments name. */
enum call_subject {
    ON_NOTHING,
    ON_DESCRIPTOR,
    ON_PATH,
    ON_PATH_AT, /* a directory's descriptor, then a path */
};

/* How calls that share an action differ. */
enum {
    HAS_OFFSET = 1 << 0,
    HAS_FLAGS_LAST = 1 << 1,
    IS_SOCKET_CALL = 1 << 2,
    IS_LOOKUP = 1 << 3,         /* its failures are failed_lookups */
    MAY_WAIT_FOR_LOCK = 1 << 4, /* so its time says nothing of the storage */
};

struct call_rule {
    const char *names;
    void (*act)(struct call *call); /* after a success; may be NULL */
    enum call_subject subject;
    int variant;
    bool moves_bytes;
    bool makes_descriptor;
};

struct call_error {
    char name[32];
    int64_t count;
    struct call_error *next;
};

struct call_type {
    char *name;
    const struct call_rule *rule;
    struct call_stats stats;
    struct call_error *errors;
    UT_hash_handle hh;
};

struct call_types {
    struct call_type *by_name;
};

bool call_name_is_known(struct span name);
/* From a program's start, and with a call that no class of -e trace= holds. */
bool call_types_seem_unfiltered(const struct call_types *types);
struct call_type *call_type_find(const struct call_types *types, struct span name);
/* NULL if there are far more than any kernel has. */
struct call_type *call_type_add(struct call_types *types, struct span name);
/* Counts a failure. `detail` starts with the errno, whose name is returned. */
const char *call_type_fail(struct call_type *type, struct span detail);
void call_types_free(struct call_types *types);

/* act_files.c */
void act_open(struct call *call);
void act_read(struct call *call);
void act_write(struct call *call);
void act_read_messages(struct call *call);
void act_write_messages(struct call *call);
void act_sendfile(struct call *call);
void act_copy(struct call *call);
void act_seek(struct call *call);
void act_stat(struct call *call);
void act_metadata(struct call *call);
void act_sync(struct call *call);
void act_map(struct call *call);
void act_io_uring(struct call *call);
void act_aio(struct call *call);

/* act_names.c */
void act_make_node(struct call *call);
void act_unlink(struct call *call);
void act_rename(struct call *call);

/* act_descriptors.c */
void act_close(struct call *call);
void act_close_range(struct call *call);
void act_dup(struct call *call);
void act_fcntl(struct call *call);
void act_ioctl(struct call *call);
void act_new_descriptor(struct call *call);
void act_new_pair(struct call *call);

/* act_sockets.c */
void act_socket(struct call *call);
void act_bind(struct call *call);
void act_connect(struct call *call); /* after a failure too */
void act_accept(struct call *call);
void act_getsockopt(struct call *call);

/* act_processes.c */
void act_clone(struct call *call);
void act_exec(struct call *call);
void act_chdir(struct call *call);
void act_learn_pid(struct call *call);
void act_exit(struct call *call); /* has no result */
