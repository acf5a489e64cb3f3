/* Gives a call's duration to its system call, its process and its files.
 *
 * Without -T the duration is known only at the task's next line. So an action just notes the files
 * that the call used, in the task's `untimed`, and call_time_add completes the figures later. */
#include "lib/import/strace/trace.h"

struct file_use *call_use_file(struct call *call, struct traced_file *file, enum file_time kind)
{
    struct untimed_call *untimed = &call->task->untimed;

    if (!file || file->special)
        return NULL;
    untimed->files[untimed->file_count] = file;
    untimed->kinds[untimed->file_count++] = kind;
    return files_use(&call->trace->files, file);
}

static void add_file_time(struct file_use *use, enum file_time kind, int64_t ns)
{
    if (kind == TIME_READING)
        histogram_add(&use->read_latency_ns, ns);
    else if (kind == TIME_WRITING)
        histogram_add(&use->write_latency_ns, ns);
    else
        value_add(kind == TIME_SYNCING ? &use->sync_ns : &use->metadata_ns, ns);
}

void call_time_add(struct task *task, int64_t duration_ns)
{
    struct untimed_call *untimed = &task->untimed;
    struct traced_files *files = &task->log->trace->files;
    int64_t *amounts = task->process->amounts;

    if (untimed->lookup_error)
        flush_failed_lookup(task, duration_ns);
    if (untimed->type && (untimed->type->spec->flags & MAY_WAIT_FOR_LOCK))
        untimed->file_count = 0;
    if (untimed->type && known(duration_ns)) {
        files->timed = true;
        histogram_add(&untimed->type->stats.latency_ns, duration_ns);
        value_add(&amounts[METRIC_SYSCALL_LATENCY_NS], duration_ns);
        if (untimed->file_count > 0 || untimed->lookup_error)
            value_add(&amounts[METRIC_FILE_TIME_NS], duration_ns);
        /* A copy's two files share its time. */
        for (int i = 0; i < untimed->file_count; i++)
            add_file_time(files_use(files, untimed->files[i]), untimed->kinds[i],
                          duration_ns >> (untimed->file_count - 1));
    }
    if (untimed->file_count == 1)
        corrections_note_call(untimed->files[0], task->process, duration_ns);
    untimed->type = NULL;
    untimed->file_count = 0;
    untimed->lookup_error = NULL;
}
