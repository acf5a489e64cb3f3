#include "lib/import/strace/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

enum {
    MAX_TYPES = 2048,
    MAX_ERRORS_OF_A_TYPE = 256,
    MAX_SYSCALL_NUMBER = 600,
};

#define MOVES(variant_flags) ON_DESCRIPTOR, .variant = (variant_flags), .moves_bytes = true
#define MAKES(subject_kind) .subject = (subject_kind), .makes_descriptor = true
#define ON(subject_kind) .subject = (subject_kind)

static const struct call_rule rules[] = {
    {"read readv", act_read, MOVES(0)},
    {"pread pread64 preadv", act_read, MOVES(HAS_OFFSET)},
    {"preadv2", act_read, MOVES(HAS_OFFSET | HAS_FLAGS_LAST)},
    {"recv recvfrom", act_read, MOVES(IS_SOCKET_CALL)},
    {"recvmsg", act_read, MOVES(IS_SOCKET_CALL | HAS_FLAGS_LAST)},
    {"recvmmsg recvmmsg_time64", act_read_messages, MOVES(IS_SOCKET_CALL)},
    {"write writev", act_write, MOVES(0)},
    {"pwrite pwrite64 pwritev", act_write, MOVES(HAS_OFFSET)},
    {"pwritev2", act_write, MOVES(HAS_OFFSET | HAS_FLAGS_LAST)},
    {"send sendto sendmsg", act_write, MOVES(IS_SOCKET_CALL)},
    {"sendmmsg", act_write_messages, MOVES(IS_SOCKET_CALL)},
    {"sendfile sendfile64", act_sendfile, MOVES(0)},
    {"copy_file_range splice", act_copy, MOVES(0)},

    {"open creat", act_open, MAKES(ON_PATH), .variant = IS_LOOKUP},
    {"openat openat2", act_open, MAKES(ON_PATH_AT), .variant = IS_LOOKUP},
    {"stat lstat stat64 lstat64 oldstat oldlstat access", act_stat, ON(ON_PATH), IS_LOOKUP},
    {"newfstatat fstatat fstatat64 statx faccessat faccessat2", act_stat, ON(ON_PATH_AT),
     IS_LOOKUP},
    {"fstat fstat64 oldfstat", act_stat, ON(ON_DESCRIPTOR)},
    {"lseek _llseek llseek", act_seek, ON(ON_DESCRIPTOR)},
    {"fsync fdatasync syncfs sync_file_range sync_file_range2", act_sync, ON(ON_DESCRIPTOR)},
    {"ftruncate ftruncate64 fallocate getdents getdents64 fchmod fchown fchown32 fstatfs "
     "fstatfs64 fgetxattr fsetxattr flistxattr",
     act_metadata, ON(ON_DESCRIPTOR)},
    {"flock", act_metadata, ON(ON_DESCRIPTOR), MAY_WAIT_FOR_LOCK},
    {"mknod", act_make_node, ON(ON_PATH)},
    {"mknodat", act_make_node, ON(ON_PATH_AT)},
    {"unlink", act_unlink, ON(ON_PATH)},
    {"unlinkat", act_unlink, ON(ON_PATH_AT)},
    {"rename", act_rename, ON(ON_PATH)},
    {"renameat renameat2", act_rename, ON(ON_PATH_AT)},
    {"mkdir rmdir link readlink chmod chown chown32 lchown truncate truncate64 utime "
     "utimes statfs statfs64 getxattr lgetxattr setxattr listxattr llistxattr",
     act_metadata, ON(ON_PATH)},
    {"mkdirat linkat readlinkat fchmodat fchownat utimensat", act_metadata, ON(ON_PATH_AT)},
    {"mmap mmap2 old_mmap", act_map, ON(ON_NOTHING)},
    {"io_uring_setup", act_io_uring, MAKES(ON_NOTHING)},
    {"io_uring_enter", act_io_uring, ON(ON_NOTHING)},
    {"io_submit", act_aio, ON(ON_NOTHING)},

    {"close", act_close, ON(ON_DESCRIPTOR)},
    {"close_range", act_close_range, ON(ON_NOTHING)},
    {"dup dup2 dup3", act_dup, MAKES(ON_DESCRIPTOR)},
    {"fcntl fcntl64", act_fcntl, ON(ON_DESCRIPTOR), MAY_WAIT_FOR_LOCK},
    {"ioctl", act_ioctl, ON(ON_DESCRIPTOR)},
    {"eventfd eventfd2 epoll_create epoll_create1 timerfd_create signalfd signalfd4 inotify_init "
     "inotify_init1 fanotify_init memfd_create pidfd_open perf_event_open userfaultfd mq_open",
     act_new_descriptor, MAKES(ON_NOTHING)},
    {"pipe pipe2 socketpair", act_new_pair, MAKES(ON_NOTHING)},

    {"socket", act_socket, MAKES(ON_NOTHING)},
    {"bind getsockname", act_bind, ON(ON_DESCRIPTOR)},
    {"connect", act_connect, ON(ON_DESCRIPTOR)},
    {"accept accept4", act_accept, MAKES(ON_DESCRIPTOR)},
    {"getsockopt", act_getsockopt, ON(ON_DESCRIPTOR)},

    {"clone clone2 clone3 fork vfork", act_clone, ON(ON_NOTHING)},
    {"execve", act_exec, ON(ON_PATH)},
    {"execveat", act_exec, ON(ON_PATH_AT)},
    {"chdir", act_chdir, ON(ON_PATH)},
    {"fchdir", act_chdir, ON(ON_DESCRIPTOR)},
    {"getpid set_tid_address", act_learn_pid, ON(ON_NOTHING)},
    {"exit _exit exit_group", act_exit, ON(ON_NOTHING)},
};

static const struct call_rule *rule_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (text_in_list(name, rules[i].names))
            return &rules[i];
    return NULL;
}

static bool is_named(int number, bool compat, const char *text)
{
    const char *name = syscall_name(number, compat);

    return name && *name == *text && strcmp(name, text) == 0;
}

bool call_name_is_known(struct span name)
{
    char *text = xstrndup(name.at, span_length(name));
    bool is_known = rule_of(text) || span_starts(name, "syscall_");

    for (int number = 0; number < MAX_SYSCALL_NUMBER && !is_known; number++)
        is_known = is_named(number, false, text) || is_named(number, true, text);
    free(text);
    return is_known;
}

struct call_type *call_type_find(const struct call_types *types, struct span name)
{
    struct call_type *type;

    HASH_FIND_BYHASHVALUE(hh, types->by_name, name.at, span_length(name), span_hash(name), type);
    return type;
}

bool call_types_seem_unfiltered(const struct call_types *types)
{
    return call_type_find(types, span_of("execve")) &&
           (call_type_find(types, span_of("set_tid_address")) ||
            call_type_find(types, span_of("sched_getaffinity")));
}

struct call_type *call_type_add(struct call_types *types, struct span name)
{
    static const struct call_rule only_counted;

    if (HASH_COUNT(types->by_name) >= MAX_TYPES)
        return NULL;

    struct call_type *type = xcalloc(1, sizeof *type);
    type->name = xstrndup(name.at, span_length(name));
    type->rule = rule_of(type->name) ?: &only_counted;
    type->stats.latency_ns = type->stats.gap_ns = HISTOGRAM_NULL;
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, types->by_name, type->name, span_length(name), span_hash(name),
                                type);
    return type;
}

const char *call_type_fail(struct call_type *type, struct span detail)
{
    struct span name = span_trim(span_before(detail, "("));
    struct call_error *error;
    int kinds = 0;

    if (span_empty(name)) /* "(errno 600)" */
        name = span_before(span_after(detail, "("), ")");
    name.end = name.at + MIN(span_length(name), sizeof error->name - 1);
    type->stats.errors++;
    LL_FOREACH (type->errors, error)
        if (span_is(name, error->name) || ++kinds == MAX_ERRORS_OF_A_TYPE)
            break;
    if (!error) {
        error = xcalloc(1, sizeof *error);
        memcpy(error->name, name.at, span_length(name));
        LL_APPEND(type->errors, error);
    }
    error->count++;
    return error->name;
}

void call_types_free(struct call_types *types)
{
    struct call_type *type, *next_type;
    struct call_error *error, *next_error;

    HASH_ITER (hh, types->by_name, type, next_type) {
        HASH_DELETE(hh, types->by_name, type);
        LL_FOREACH_SAFE (type->errors, error, next_error)
            free(error);
        free(type->name);
        free(type);
    }
}
