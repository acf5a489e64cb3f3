/* The order in which the events of a run's logs are replayed.
 *
 * Under -ff each thread has a log, NAME.TID, and uses descriptors that were opened in others. Logs
 * of one NAME are therefore replayed together: in the order of their times if they have any, and a
 * child's log from its parent's clone on. */
#include <stdlib.h>
#include <utlist.h>

#include "lib/import/strace/actions.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"

static int open_log(struct log *log, int64_t near_ns, struct error *error)
{
    struct trace *trace = log->trace;

    log->reader = (struct strace_reader){
        .input = source_open(log->source, trace->run, error),
        .types = &trace->types,
        .time_ns = near_ns,
        .ignore_elapsed = trace->one_log_for_each_task,
    };
    log->event = log->reader.input ? strace_reader_next(&log->reader) : NULL;
    return log->reader.input ? 0 : -1;
}

static int close_log(struct log *log, struct error *error)
{
    struct input *input = log->reader.input;

    strace_reader_free(&log->reader);
    log->reader.input = NULL;
    return input ? source_close(log->source, input, error) : 0;
}

/* Reads each log's first event, with one file open at a time. */
static int preview_logs(struct log *logs, size_t count, struct error *error)
{
    struct progress_bar *progress = &logs->trace->run->progress, before = *progress;
    int64_t near_ns = NONE;

    progress->wanted = false;
    for (struct log *log = logs; log < logs + count; log++) {
        if (open_log(log, near_ns, error) < 0)
            return -1;
        if (log->event) {
            bool elapsed = timeline_of(log->event->time_ns / 1000) == TIMELINE_RELATIVE;

            log->first_ns = elapsed ? NONE : log->event->time_ns;
            log->starts_with_exec = log->event->type && log->event->type->spec->act == act_exec;
            near_ns = known(near_ns) ? near_ns : log->first_ns;
        }
        if (close_log(log, error) < 0)
            return -1;
    }
    *progress = before;
    return 0;
}

/* A parent comes before its children. */
static int compare_starts(const void *left, const void *right)
{
    const struct log *a = *(struct log *const *)left, *b = *(struct log *const *)right;

    return value_compare(a->first_ns, b->first_ns)
               ?: (b->starts_with_exec - a->starts_with_exec)
                      ?: value_compare(a->suffix, b->suffix);
}

/* A descriptor exists from the end of the call that makes it. */
static int64_t due_ns(const struct log *log)
{
    const struct strace_event *event = log->event;

    if (!event || !known(event->time_ns))
        return NONE;
    return event->type && event->type->spec->makes_descriptor && log->reader.precise
               ? event->time_ns + or_zero(event->duration_ns)
               : event->time_ns;
}

/* In a tie the newest log goes first, so a child sees descriptors as they were at its clone. */
static int compare_due(const struct log *a, const struct log *b)
{
    return value_compare(due_ns(a), due_ns(b)) ?: value_compare(b->order, a->order);
}

struct log_queue {
    struct log **unopened; /* by their starts; NULL ends them */
    struct log *open;      /* by what is due */
    int64_t opened_count;
};

static int start_log(struct log_queue *queue, struct log *log, struct error *error)
{
    log->opened = true;
    log->order = queue->opened_count++;
    if (open_log(log, log->first_ns, error) < 0)
        return -1;
    LL_INSERT_INORDER(queue->open, log, compare_due);
    return 0;
}

static int end_log(struct log *log, struct error *error)
{
    struct trace *trace = log->trace;

    log_end_tasks(log);
    if (known(log->first_ns) && known(log->last_ns))
        coverage_add(&trace->run->coverage, log->first_ns / 1000, log->last_ns / 1000);
    skipped_warn(&log->reader.skipped, log->source, trace->run);
    value_add(&trace->profile->quality.skipped_lines, log->reader.skipped.count);
    if (log->has_unfollowed_children && !log->has_pids)
        words_add(&trace->profile->quality.blind_spots,
                  "The program started threads or processes whose calls are not in the logs; "
                  "strace -f follows them.");
    if (trace->saw_threads_in_logs && !log->reader.precise)
        words_add(&trace->profile->quality.blind_spots,
                  "Without -tt or -ttt, the logs of threads cannot be put in order, and bytes may "
                  "be given to the wrong file; strace -y avoids that.");
    return close_log(log, error);
}

static int advance(struct log_queue *queue, struct error *error)
{
    struct log *log = queue->open, *waiting = *queue->unopened;

    if (waiting && (waiting->opened || !log || waiting->first_ns < due_ns(log))) {
        queue->unopened++;
        return waiting->opened ? 0 : start_log(queue, waiting, error);
    }
    queue->open = log->next;
    if (!log->event)
        return end_log(log, error);

    if (known(log->event->time_ns))
        log->last_ns = log->event->time_ns + or_zero(log->event->duration_ns);
    log->trace->spawned = NULL;
    replay_event(log, log->event);
    log->event = strace_reader_next(&log->reader);
    LL_INSERT_INORDER(queue->open, log, compare_due);
    return log->trace->spawned ? start_log(queue, log->trace->spawned, error) : 0;
}

int schedule_replay(struct log *logs, size_t count, struct error *error)
{
    struct log **by_start = xcalloc(count + 1, sizeof *by_start);
    struct log_queue queue = {.unopened = by_start};
    int status = count > 1 ? preview_logs(logs, count, error) : 0;

    for (size_t i = 0; i < count; i++)
        by_start[i] = &logs[i];
    qsort(by_start, count, sizeof *by_start, compare_starts);
    while (status == 0 && (queue.open || *queue.unopened))
        status = advance(&queue, error);
    for (size_t i = 0; i < count; i++) {
        log_end_tasks(&logs[i]);
        close_log(&logs[i], &(struct error){0});
    }
    free(by_start);
    return status;
}
