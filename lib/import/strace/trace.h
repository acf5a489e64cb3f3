/* Replays the events of one run of strace: who was running, what their descriptors meant, and what
 * each call did. A run is one log, or under -ff a log for each thread.
 *
 * schedule.c takes each log's events from reader.c and passes them, in order, to replay.c. That
 * runs the call's action (actions.c, act_*.c). The rest is declared below, and each of those files
 * calls only the ones that follow it. */
#pragma once

#include "lib/import/strace/descriptors.h"
#include "lib/import/strace/reader.h"
#include "lib/util/access_pattern.h"

#define UNKNOWN_DIRECTORY "(unknown directory)"

enum metric {
    METRIC_FILE_READ_BYTES,
    METRIC_FILE_WRITE_BYTES,
    METRIC_FILE_CALLS,
    METRIC_FILE_TIME_NS,
    METRIC_READ_BYTES,
    METRIC_WRITE_BYTES,
    METRIC_TCP_TX_BYTES,
    METRIC_TCP_RX_BYTES,
    METRIC_SYSCALLS,
    METRIC_SYSCALL_LATENCY_NS,
    METRIC_SYSCALL_GAP_NS,
    METRIC_COUNT,
};

struct file_read_range {
    const struct traced_file *file;
    struct read_span span;
    UT_hash_handle hh;
};

struct process {
    int tasks;
    int64_t pid, parent_pid, rank;
    char comm[16];              /* empty if unknown */
    const char *directory;      /* after a chdir; both are from files_keep_directory */
    const char *real_directory; /* the working directory as -y shows it, or NULL */
    int64_t start_ns, end_ns;
    struct counters counters;
    int64_t second;                /* that `amounts` belong to */
    int64_t amounts[METRIC_COUNT]; /* not yet in the counters and series */
    struct file_read_range *read_ranges;
};

enum file_time {
    TIME_READING,
    TIME_WRITING,
    TIME_SYNCING,
    TIME_METADATA,
};

/* A finished call that waits for its duration (call_time.c). */
struct untimed_call {
    struct call_type *type; /* NULL if nothing is waiting */
    int64_t start_ns;
    int file_count;
    struct traced_file *files[2];
    enum file_time kinds[2];
    const char *lookup_error; /* or NULL; of the task's `path` */
};

struct task {
    int64_t tid; /* NONE until a line names it */
    struct log *log;
    struct process *process;
    struct descriptors *descriptors;
    bool awaits_clone;      /* it began before any clone that could have made it */
    int64_t guessed_parent; /* whose unfinished clone was taken to have made it, or 0 */

    struct call_type *begun; /* the unfinished call */
    int64_t begun_ns;
    struct buffer begun_arguments;
    int64_t begun_child; /* the task that was taken to come from it, or 0 */
    struct description *description;

    struct buffer path; /* of its latest call on a path */
    struct untimed_call untimed;
    int64_t returned_ns;
    UT_hash_handle hh;
};

/* One file. */
struct log {
    struct trace *trace;
    struct source *source;
    struct strace_reader reader;
    const struct strace_event *event; /* the next to replay */
    int64_t suffix;                   /* the number that ends its name, or NONE */
    int64_t rank;
    int64_t first_ns, last_ns; /* the first is known only among several logs */
    bool starts_with_exec, opened, is_child;
    bool has_failures;
    bool has_pids, has_unfollowed_children; /* the second counts only without the first */
    struct task *tasks;                     /* those with a tid, oldest first */
    struct task *root;                      /* the first, while it lives */
    int64_t last_pid;                       /* of the previous event */
    int64_t pending_exits; /* "+++ exited" lines still to come for tasks that have called exit */
    int64_t order;         /* of opening */
    struct log *next;
    UT_hash_handle hh; /* by suffix */
};

struct trace {
    struct profile *profile;
    struct import_run *run;
    const char *node;
    struct call_types types;
    struct traced_files files;
    struct log *logs_by_suffix;
    bool one_log_for_each_task;
    struct log *spawned; /* a log whose task the last event made */
    struct series *job_series[METRIC_COUNT];
    struct buffer scratch;
    bool saw_transfers, saw_tcp, saw_threads_in_logs, estimated_times;
    int64_t stream_bytes; /* through standard streams that the log does not explain */
};

/* A finished call. */
struct call {
    struct trace *trace;
    struct task *task;
    struct process *process;
    struct call_type *type;
    struct span arguments;
    struct span path_argument; /* empty for a call that takes no path */
    int64_t value;
    struct span detail;
    const char *error;               /* or NULL */
    struct description *description; /* of its first argument; NULL if unknown */
};

static inline void trace_omit(struct trace *trace, enum omission_kind kind)
{
    omissions_add(&trace->run->omissions, (struct omission){.kind = kind}, 1);
}

/* schedule.c */
/* Replays every log to its end, and closes it. */
int schedule_replay(struct log *logs, size_t count, struct error *error);

/* replay.c */
void replay_event(struct log *log, const struct strace_event *event);

/* tasks.c */
/* NULL for the exit of a task that has already ended. */
struct task *task_of_event(struct log *log, const struct strace_event *event);
struct task *task_find(const struct log *log, int64_t tid);
void task_spawn(struct task *parent, int64_t tid, struct span clone_arguments);
/* Both end the unfinished call; the second is for one that will never have a result. */
void task_forget_call(struct task *task);
void task_abandon_call(struct task *task);
void task_end(struct task *task);
void log_end_tasks(struct log *log);

/* resolve.c */
/* `text` starts with a descriptor. NULL if neither the log so far nor -y says what it is. */
struct description *resolve_descriptor(struct task *task, struct span text);
/* Gives the call's result a description, by its label if it has one. */
struct description *resolve_new_descriptor(struct call *call, struct traced_file *file,
                                           bool close_on_exec);
/* The description's TCP socket, which is created if it has none. */
struct tcp_socket *resolve_as_tcp(struct task *task, struct description *description);
/* Learns the working directory from the label of AT_FDCWD, if the text starts with that. */
void resolve_note_directory(struct task *task, struct span text);
/* Learns from a successful open how its path and its label differ. */
void resolve_note_real_path(struct call *call, const char *real);
/* Puts the call's path in `task->path`, with the directory it is relative to. False if none. */
bool resolve_path(struct call *call, const char **directory);
/* The file of the call's path or descriptor, or NULL. */
struct traced_file *resolve_file(struct call *call);
/* The file of a rename's new path, or NULL. */
struct traced_file *resolve_second_file(struct call *call);
struct traced_file *resolve_description_file(struct call *call, struct description *description);

/* call_time.c */
/* Counts the call as one on the file, and gives its counters; NULL if it is no file. */
struct file_use *call_use_file(struct call *call, struct traced_file *file, enum file_time kind);
/* Completes the task's untimed call, if it has one. `duration_ns` may be NONE. */
void call_time_add(struct task *task, int64_t duration_ns);

/* flush.c */
void flush_amounts(struct trace *trace, struct process *process);
void flush_process(struct trace *trace, struct process *process);
void flush_failed_lookup(struct task *task, int64_t duration_ns);
void flush_trace(struct trace *trace);

/* corrections.c */
/* Remembers a call on a file that has moved no bytes yet. */
void corrections_note_call(struct traced_file *file, const struct process *process,
                           int64_t duration_ns);
/* Call it after every process and file has been flushed. */
void corrections_apply(struct trace *trace);
