/* Which task a line belongs to, and how tasks begin and end.
 *
 * A log from stderr names a task only while there are several, and a child's first line may come
 * before its parent's clone has returned. */
#include <sched.h>
#include <stdlib.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"

enum {
    LOWEST_USUAL_PID = 300, /* a smaller number at the end of a log's name may be anything */
    MAX_TASKS_TO_SEARCH = 4096,
    MAX_UNSEEN_CHILDREN = 1024,
};

static struct process *process_create(int64_t pid, const struct process *parent)
{
    struct process *process = xcalloc(1, sizeof *process);

    process->pid = pid;
    process->parent_pid = parent ? parent->pid : NONE;
    process->rank = parent ? parent->rank : NONE;
    process->start_ns = process->end_ns = process->second = NONE;
    record_init(counters_columns, &process->counters);
    if (parent) {
        memcpy(process->comm, parent->comm, sizeof process->comm);
        process->directory = parent->directory;
        process->real_directory = parent->real_directory;
    }
    return process;
}

static void process_leave(struct trace *trace, struct process *process)
{
    struct file_read_range *range, *next;

    if (--process->tasks > 0)
        return;
    flush_process(trace, process);
    HASH_ITER (hh, process->read_ranges, range, next) {
        HASH_DELETE(hh, process->read_ranges, range);
        free(range);
    }
    free(process);
}

struct task *task_find(const struct log *log, int64_t tid)
{
    struct task *task;

    HASH_FIND_BYHASHVALUE(hh, log->tasks, &tid, sizeof tid, (unsigned)tid, task);
    return task;
}

static void task_name(struct task *task, int64_t tid)
{
    task->tid = tid;
    if (known(tid))
        HASH_ADD_BYHASHVALUE(hh, task->log->tasks, tid, sizeof tid, (unsigned)tid, task);
}

static struct task *task_create(struct log *log, int64_t tid)
{
    struct task *task = xcalloc(1, sizeof *task);

    task->log = log;
    task->returned_ns = NONE;
    task_name(task, tid);
    return task;
}

static void inherit(struct task *child, struct task *parent, int64_t pid, struct span arguments)
{
    struct span named = span_after(arguments, "flags="); /* -e raw= leaves out the name */
    struct span flags = span_before(
        span_empty(named) && !span_empty(argument_at(arguments, 2)) ? arguments : named, ",");

    child->process = argument_has_flag(flags, "CLONE_THREAD", CLONE_THREAD)
                         ? parent->process
                         : process_create(pid, parent->process);
    child->process->tasks++;
    if (argument_has_flag(flags, "CLONE_FILES", CLONE_FILES)) {
        child->descriptors = descriptors_share(parent->descriptors);
        child->log->trace->saw_threads_in_logs |= child->log != parent->log;
    } else {
        child->descriptors = descriptors_copy(parent->descriptors);
    }
}

/* A task with no known parent. The first of a log is the program that was traced. */
static struct task *task_start(struct log *log, int64_t tid)
{
    struct task *task = task_create(log, tid);

    if (log->root && log->reader.attached_threads) {
        inherit(task, log->root, tid, span_of("flags=CLONE_THREAD|CLONE_FILES"));
        return task;
    }
    if (log->rank == IMPORT_RANK_AUTO)
        log->rank = log->trace->run->next_rank++;
    if (!known(tid) && log->suffix >= LOWEST_USUAL_PID)
        tid = log->suffix;
    task->process = process_create(tid, NULL);
    task->process->tasks = 1;
    task->process->rank = log->rank;
    task->descriptors = descriptors_copy(NULL);
    log->root = log->root ?: task;
    return task;
}

/* With two clones unfinished, the child may have been given to the wrong one. What it has not
 * changed since is then taken from the right one. */
static void change_parent(struct task *child, struct task *parent, struct span arguments)
{
    struct process *process = child->process;
    struct descriptors *descriptors = child->descriptors;
    struct task *guessed = task_find(child->log, child->guessed_parent);

    if (guessed)
        guessed->begun_child = 0;
    call_time_add(child, NONE);
    inherit(child, parent, child->tid, arguments);
    descriptors_repeat_changes(descriptors, child->descriptors);
    descriptors_release(descriptors);
    if (process->tasks == 1 && child->process->tasks == 1) {
        process->parent_pid = child->process->parent_pid;
        process->rank = value_max(process->rank, child->process->rank);
        process_leave(child->log->trace, child->process);
        child->process = process;
    } else {
        if (process->tasks == 1) { /* it is a thread, and its calls so far are its process's */
            flush_amounts(child->log->trace, process);
            record_merge(counters_columns, &child->process->counters, &process->counters);
            record_clear(counters_columns, &process->counters);
        }
        process_leave(child->log->trace, process);
    }
}

void task_spawn(struct task *parent, int64_t tid, struct span clone_arguments)
{
    struct log *log = parent->log, *own_log;
    struct task *child = task_find(log, tid);

    HASH_FIND(hh, log->trace->logs_by_suffix, &tid, sizeof tid, own_log);
    if (own_log && !own_log->opened && !log->has_pids) {
        own_log->is_child = true;
        own_log->root = task_create(own_log, NONE);
        inherit(own_log->root, parent, tid, clone_arguments);
        log->trace->spawned = own_log;
    } else if (child) {
        bool was_misplaced = child->awaits_clone ||
                             (child->guessed_parent > 0 && child->guessed_parent != parent->tid);

        if (child != parent && was_misplaced)
            change_parent(child, parent, clone_arguments);
        descriptors_repeat_changes(child->descriptors, NULL);
        child->guessed_parent = 0;
        child->awaits_clone = false;
    } else if (parent->begun_child != tid) { /* or else it has come and gone */
        log->has_unfollowed_children = true;
        /* Without -f, children never appear. With it, strace may take a while to reach one. */
        if (!log->has_pids && HASH_COUNT(log->tasks) > MAX_UNSEEN_CHILDREN && log->tasks != parent)
            task_end(log->tasks);
        inherit(task_create(log, tid), parent, tid, clone_arguments);
    }
}

static bool is_cloning(const struct task *task)
{
    return task->begun && (task->begun->spec->flags & IS_CLONE) && !task->begun_child;
}

static struct task *cloning_task(const struct log *log)
{
    struct task *task = log->tasks;

    if (log->root && is_cloning(log->root))
        return log->root;
    for (int searched = 0; task && searched < MAX_TASKS_TO_SEARCH; searched++) {
        if (is_cloning(task))
            return task;
        task = task->hh.next;
    }
    return NULL;
}

static bool names_the_root(const struct log *log, const struct strace_event *event)
{
    const struct task *root = log->root;

    if (!root || known(root->tid))
        return false;
    if (event->kind == STRACE_RESUMED || event->pid == root->process->pid)
        return true;
    return !root->begun && event->pid != log->reader.last_attached;
}

/* Under -z a call is printed only once it has returned, so a child's lines may come before its
 * parent's clone. Until then, its parent is taken to be the task of the previous line. */
static struct task *early_child(struct log *log, int64_t tid)
{
    struct task *parent = task_find(log, log->last_pid) ?: log->root;
    struct task *child = task_create(log, tid);

    inherit(child, parent, tid, span_of(""));
    child->awaits_clone = true;
    descriptors_record_changes(child->descriptors);
    return child;
}

static bool may_hide_clones(const struct log *log)
{
    return log->root && !log->has_failures && !log->reader.attached_threads &&
           call_types_seem_unfiltered(&log->trace->types);
}

static struct task *new_task(struct log *log, const struct strace_event *event)
{
    struct task *parent = cloning_task(log);

    if (names_the_root(log, event)) {
        task_name(log->root, event->pid);
        log->root->process->pid = event->pid;
        return log->root;
    }
    if (event->kind == STRACE_EXIT)
        return NULL;
    if (!parent)
        return may_hide_clones(log) ? early_child(log, event->pid) : task_start(log, event->pid);

    struct task *child = task_create(log, event->pid);
    struct buffer *arguments = &parent->begun_arguments;
    inherit(child, parent, event->pid, span_at(arguments->data, arguments->length));
    child->guessed_parent = parent->tid;
    descriptors_record_changes(child->descriptors);
    parent->begun_child = event->pid;
    return child;
}

struct task *task_of_event(struct log *log, const struct strace_event *event)
{
    log->has_pids |= known(event->pid) || (log->reader.last_attached && log->tasks);
    if (event->kind == STRACE_EXIT && log->pending_exits > 0 && !task_find(log, event->pid) &&
        span_starts(event->arguments, "exited")) {
        log->pending_exits--;
        return NULL;
    }
    if (known(event->pid))
        return task_find(log, event->pid) ?: new_task(log, event);
    if (log->root || (log->has_pids && log->tasks))
        return log->root ?: log->tasks;
    return event->kind == STRACE_EXIT ? NULL : task_start(log, NONE);
}

void task_forget_call(struct task *task)
{
    description_release(task->description);
    task->description = NULL;
    task->begun = NULL;
    task->begun_child = 0;
}

void task_abandon_call(struct task *task)
{
    const struct description *description = task->description;

    /* Threads often wait on a pipe or a socket until their process ends, and so move nothing. */
    if (task->begun && task->begun->spec->moves_bytes && description &&
        (description->tcp ? !(task->begun->spec->flags & IS_READ)
                          : description->file && !description->file->special))
        trace_omit(task->log->trace, OMITTED_NO_RESULT);
    task_forget_call(task);
}

void task_end(struct task *task)
{
    struct log *log = task->log;

    call_time_add(task, NONE);
    task_abandon_call(task);
    if (known(task->tid))
        HASH_DELETE(hh, log->tasks, task);
    if (log->root == task)
        log->root = NULL;
    descriptors_release(task->descriptors);
    process_leave(log->trace, task->process);
    buffer_free(&task->begun_arguments);
    buffer_free(&task->path);
    free(task);
}

void log_end_tasks(struct log *log)
{
    while (log->root || log->tasks)
        task_end(log->root ?: log->tasks);
}
