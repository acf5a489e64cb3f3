/* The system calls that a log names, each with its counts and its row of actions.c. */
#pragma once

#include "lib/import/span.h"
#include "lib/profile/profile.h"

struct call;

/* What a call's first arguments name. */
enum call_operand {
    ON_NOTHING,
    ON_DESCRIPTOR,
    ON_PATH,
    ON_PATH_AT, /* a directory's descriptor, then a path */
};

enum {
    HAS_OFFSET = 1 << 0,
    HAS_FLAGS_LAST = 1 << 1,
    IS_SOCKET_CALL = 1 << 2,
    IS_LOOKUP = 1 << 3,         /* its failures are failed_lookups */
    MAY_WAIT_FOR_LOCK = 1 << 4, /* so its time says nothing of the storage */
    IS_READ = 1 << 5,           /* a plain one, from one descriptor into memory */
    IS_WRITE = 1 << 6,
    IS_CLONE = 1 << 7,
};

struct call_spec {
    const char *names;
    void (*act)(struct call *call); /* after a success; may be NULL */
    enum call_operand operand;
    int flags;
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
    const struct call_spec *spec;
    struct call_stats stats;
    struct call_error *errors;
    UT_hash_handle hh;
};

struct call_types {
    const struct call_spec *specs; /* strace_calls */
    struct call_type *by_name;
};

bool call_name_is_known(const struct call_spec *specs, struct span name);
/* Whether the log has an execve and a call that belongs to no class of strace -e trace=. */
bool call_types_seem_unfiltered(const struct call_types *types);
struct call_type *call_type_find(const struct call_types *types, struct span name);
/* NULL if there are far more than any kernel has. */
struct call_type *call_type_add(struct call_types *types, struct span name);
/* Counts a failure. `detail` starts with the errno, whose name is returned. */
const char *call_type_fail(struct call_type *type, struct span detail);
void call_types_free(struct call_types *types);
