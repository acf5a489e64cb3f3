/* What the syscall hooks share with the io layer.
 *
 *   calls         a row for each step, call and errno; a busy one gets a copy for each CPU
 *   uses          one thread's use of one open file; the layer deletes it once it is USE_DONE
 *   non_file_io   a process's counts of bytes and requests that concern no file
 *   events        the name of each use, and each call that is given a path rather than a descriptor
 *
 * Figures only rise, and the layer counts the difference from its last reading.
 *
 * The hooks run for every thread of the node, and a bystander is one that they do not trace. To
 * stay within their budget they are attached only part of the time; each such period is a window.
 */
#pragma once

#include "bpf/common/governor.h"
#include "bpf/common/member.h"
#include "lib/util/access_pattern.h"

enum {
    /* Call numbers: the native ones, then the 32-bit ones. The last of each takes any beyond it. */
    NATIVE_CALLS = 1024,
    ALL_CALLS = 2 * NATIVE_CALLS,
    LATENCY_BINS = 40,
    TRANSFER_BINS = 10,
    PATH_BYTES = 4096,
    COMPONENT_BYTES = 256,
    /* A string joins an event only while its text is shorter than this. */
    TEXT_ROOM = PATH_BYTES + COMPONENT_BYTES,
    /* A transfer of this size still gets its file a name when there is no room for smaller ones. */
    HEAVY_BYTES = 1 << 16,
    /* The collector is woken each time that so many more uses are done. */
    SWEEP_BATCH = 256,
};

enum call_kind {
    CALL_OTHER,
    CALL_FORK, /* returns in the child too */
    CALL_EXIT, /* does not return */
    CALL_AIO_SETUP,
    CALL_RECEIVE,
    CALL_SEND,
    CALL_SUBMIT, /* returns the number of asynchronous requests */
    CALL_PEER_READ,
    CALL_PEER_WRITE,
    /* The rest may concern a file. */
    CALL_READ,
    CALL_WRITE,
    CALL_COPY,
    CALL_MAP,
    CALL_SEEK,
    CALL_SYNC,
    CALL_OPEN,
    CALL_CLOSE,
    CALL_STAT,
    CALL_METADATA,
    CALL_UNLINK,
    CALL_RENAME,
};

enum offset_form {
    OFFSET_VALUE,
    OFFSET_HALVES,     /* two 32-bit arguments, the low one first */
    OFFSET_POINTER,    /* to 64 bits, which the call moves on; NULL means the file's own */
    OFFSET_POINTER_32, /* likewise, to 32 bits */
};

enum stat_form {
    STAT_UNKNOWN,
    STAT_PLAIN,
    STAT_EXTENDED,
};

/* Which arguments name a file, counted from 1. Without `fd`, a path starts at the working
 * directory. */
struct operand {
    __u8 fd, path, offset;
};

/* How to decode one system call. */
struct syscall_spec {
    __u8 kind;                    /* enum call_kind */
    __u8 form;                    /* enum offset_form; enum stat_form for CALL_STAT */
    __u8 quick;                   /* its index among a CPU's quick rows, from 1; or 0 */
    __u8 sized;                   /* a transfer whose third argument is its size */
    struct operand first, second; /* a source and a target; `second.path` is a stat's result */
};

/* Their numbers in the kernel's BTF. */
struct kernel_type_ids {
    __u32 llist_node, file, inode;
};

struct file_identity {
    __u64 inode, number;
    __u32 generation;
    __u32 mode;
};

struct open_file {
    struct file_identity identity;
    __u64 file;
    long long position, size;
    __u32 links;
};

enum {
    ARGUMENT_PLACES = 8,
    UNTIMED = -1,
};

/* The programs that may name a file. One can preempt another. */
enum hook {
    HOOK_EXIT,
    HOOK_ENTER,
    HOOK_MAPPING,
    HOOKS,
};

/* What the hooks keep for a traced thread. */
struct io_thread {
    __u64 serial, process;
    __u64 cred; /* the address of its credentials when it was admitted */
    __u32 step, layers, window;
    __u32 calibrating; /* the collector's own, while it measures the cost of a call */
    __u64 entered_ns, left_ns;
    __u64 cpu_wait_ns; /* all that it had waited for a CPU, on entry */
    __u32 serves_fuse; /* it has read requests from /dev/fuse */
    __u64 calls, errors, reported_calls, reported_errors;
    __u32 use_count, slot_end;

    /* The current call. */
    __u32 number;
    __u32 hook; /* enum hook */
    __u64 arguments[ARGUMENT_PLACES];
    __s64 result;
    __s64 latency_ns, gap_ns; /* UNTIMED if it began before this window */
    __s64 on_entry;           /* the offset before a seek, or the slot being closed */
    struct open_file file;    /* here, as the stack has little room */
};

/* What the hooks have cost one CPU, and what they have seen on it. */
struct cpu_meter {
    struct hook_meter hooks;
    __u64 file_bytes; /* moved by transfers that were not tiny */
    __u32 leader;     /* the step that made most of the recent calls; 0 for bystanders */
    __u32 lead;       /* by how many calls */
    __u32 traced_ns, bystander_ns; /* the cost of a call */
    __u64 last_hint_ns;            /* when hints were last sampled */
    __u8 rest_of_cache_line[8];
};

struct io_hint {
    __u64 bytes, since_ns;
    __u64 alarm_bytes;
};

/* Recent file I/O of the traced threads, as far as it shows while the hooks are detached. */
struct io_hints {
    __u64 wanted;
    struct io_hint moving;    /* asked for by transfers that were under way */
    struct io_hint suspected; /* pages read or made dirty, and offsets that rose */
};

/* Bin i holds the values that are i bits long. `min_plus_1` is 0 while there are none. */
struct spread {
    __u64 sum, min_plus_1, max;
    __u32 bins[LATENCY_BINS];
};

enum {
    ANY_CPU = 0xffff,
    QUICK_ROWS = 6, /* for each CPU */
};

struct call_key {
    __u32 step;
    __u16 cpu;
    __u16 number;
    __u32 error;
};

struct call_figures {
    __u64 count, bytes;
    struct spread latency, gap;
};

/* The successes of one of the commonest calls on one CPU, for the first step to make many. It saves
 * a hash lookup. */
struct quick_row {
    struct call_key key;
    struct call_figures figures;
};

enum non_file_kind {
    NON_FILE_READ_FROM_PEER,
    NON_FILE_WRITTEN_TO_PEER,
    NON_FILE_ASYNC_REQUESTS,
    NON_FILE_IO_URINGS,
    NON_FILE_AIO_CONTEXTS,
};

struct non_file_key {
    __u64 process;
    __u32 step;
    __u32 kind; /* enum non_file_kind */
    __u64 peer; /* its pid */
};

enum direction {
    READING,
    WRITING,
    DIRECTIONS,
};

struct transfers {
    __u64 bytes, min_plus_1, max;
    __u32 sizes[TRANSFER_BINS];
    struct spread latency;
};

struct use_figures {
    __u64 opens, closes, stats, seeks, backward_seeks, syncs, others, errors;
    __u64 sync_ns, metadata_ns, mapped_bytes, reread_bytes;
    __u64 accesses[ACCESS_KINDS], misaligned, strided;
    struct transfers moved[DIRECTIONS];
};

enum {
    /* Each use of a thread has a slot; that of descriptor N is SPILL_SLOTS + N. The spill slots
     * before those count what the thread does while its step has no room for more names: slot 0
     * takes the calls that are given paths, and the others take files by their mount. */
    SPILL_SLOTS = 16,
    SLOT_BITS = 23,
    /* A use's key is its thread's serial and its slot, packed into one word, which is much quicker
     * to look up than two. Once the file is closed, it is the use's own serial and this slot. */
    RETIRED_SLOT = (1 << SLOT_BITS) - 1,
};

enum use_state {
    USE_LIVE,
    USE_MOVED, /* a copy in RETIRED_SLOT is taking its place */
    USE_DONE,
};

enum mapping {
    MAPPED_NEVER,
    MAPPED_TO_READ,
    MAPPED_TO_WRITE,
};

struct file_use_entry {
    __u32 state; /* first, so that a reader who sees USE_DONE has the final figures */
    __u32 step;
    __u64 serial, process;
    __u32 mount_id;
    __u8 spilled; /* it stands for many files, and has no name */
    __u8 deleted;
    __u8 mapping; /* enum mapping; code does not count */
    __u8 skipped; /* it has sought forwards since its last transfer */
    __u8 by_fuse_server;
    struct file_identity identity;
    __u64 size;
    __u64 first_ns, last_ns;
    long long ends[DIRECTIONS];
    struct read_span span;
    struct use_figures figures;
};

enum io_event_type {
    IO_EVENT_NAME,
    IO_EVENT_PATH_CALL,
    IO_EVENT_THREAD_CALLS,
    IO_EVENT_SERVES_FUSE, /* only a header */
};

struct thread_calls {
    struct event_header header;
    __u64 calls, errors;
};

/* A path that the kernel resolved is its components, last first, each ending in a NUL; an empty
 * one marks a mount point. `given` is an argument, as the program wrote it. */
struct path_lengths {
    __u16 resolved, given;
    __u16 cut; /* the start of `resolved` did not fit */
};

struct path_event {
    struct event_header header;
    union {
        struct {
            __u64 serial; /* of the use; 0 where only the mount is meant */
            __u64 time_ns;
            __u32 mount_id;
            char fs_type[16];
        } name;
        struct {
            __u64 time_ns, latency_ns;
            __u32 kind; /* enum call_kind */
            __u32 error;
        } call;
    };
    __u32 device; /* the kernel's encoding; 0 if unknown */
    __u16 mode;   /* likewise */
    struct path_lengths paths[2];
    char text[TEXT_ROOM + PATH_BYTES]; /* each path's `resolved` and then its `given` */
};
