/* What a call's descriptors and paths stand for. Where -y labels a descriptor, the label wins over
 * what the replay has worked out, because a log may lack calls. */
#include <stdlib.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"

/* NULL if it names no path. -yy adds a second label to a device; old releases add "(deleted)". */
static const char *path_of_label(struct trace *trace, struct span label)
{
    label = span_before(label, "<");
    if (span_ends(label, " (deleted)"))
        label.end -= strlen(" (deleted)");
    trace->scratch.length = 0;
    argument_unescape(label, &trace->scratch);
    return trace->scratch.data[0] == '/' ? trace->scratch.data : NULL;
}

static void apply_label(struct task *task, struct description *description, struct span label)
{
    struct trace *trace = task->log->trace;
    const char *path = path_of_label(trace, label);

    description->file = path ? files_find(&trace->files, task->process->rank, NULL, path) : NULL;
    if (description->file && span_find(label, "<char "))
        description->file->special = true;
    if (span_starts(label, "TCP"))
        tcp_socket_learn(task, description, label);
    free(description->label);
    description->label = xstrndup(label.at, span_length(label));
}

struct description *subject_description(struct task *task, struct span text)
{
    int64_t number;

    if (!span_take_number(&text, &number))
        return NULL;

    struct descriptor *descriptor = descriptors_find(task->descriptors, number);
    struct description *description = descriptor ? descriptor->description : NULL;
    struct span label = argument_label(text);
    if (span_empty(label) ||
        (description && description->label && span_is(label, description->label)))
        return description;

    /* A socket's label changes as it connects, and a file's when it is renamed. */
    if (!description || (description->tcp && !span_starts(label, "TCP") &&
                         !span_starts(label, "socket:") && !span_starts(label, "\\x"))) {
        description = description_create(NULL);
        descriptors_set(task->descriptors, number, description, false);
    }
    description->readable = description->writable = true;
    apply_label(task, description, label);
    return description;
}

struct description *subject_new_descriptor(struct call *call, struct traced_file *file,
                                           bool close_on_exec)
{
    struct description *description = description_create(file);
    struct span label = argument_label(call->detail);

    descriptors_set(call->task->descriptors, call->value, description, close_on_exec);
    if (!span_empty(label))
        apply_label(call->task, description, label);
    return description;
}

/* Puts what a relative path starts from into `task->path`. */
static void start_path(struct call *call, const char **directory)
{
    struct buffer *path = &call->task->path;
    struct span base = call->arguments;

    path->length = 0;
    *directory = call->process->directory;
    if (call->type->rule->subject != ON_PATH_AT)
        return;
    if (call->subject && call->subject->file) {
        buffer_puts(path, call->subject->file->path);
        *directory = call->subject->file->directory;
    } else if (span_take(&base, "AT_FDCWD") || span_take(&base, "-100")) {
        span_take(&base, " /* AT_FDCWD */");
        if (span_starts(base, "<"))
            buffer_puts(path, path_of_label(call->trace, argument_label(base)) ?: "");
    } else {
        *directory = "(unknown directory)";
    }
}

bool subject_path(struct call *call, const char **directory)
{
    struct buffer *name = &call->trace->scratch;
    struct span text = argument_at(call->arguments, call->type->rule->subject == ON_PATH_AT);

    if (!span_starts(text, "\"") || span_starts(text, "\"\""))
        return false;
    start_path(call, directory);
    name->length = 0;
    if (!argument_string(text, name))
        return false;
    path_extend(&call->task->path, span_of(name->data));
    return true;
}

struct traced_file *description_file(struct call *call, struct description *description)
{
    struct traced_file *file = description ? description->file : NULL;

    if (!file || file->special)
        return NULL;
    /* A rank that inherited the descriptor uses the file in its own name. */
    if (file->rank != call->process->rank)
        description->file =
            files_find(&call->trace->files, call->process->rank, file->directory, file->path);
    return description->file;
}

struct traced_file *subject_file(struct call *call)
{
    const char *directory;

    if (call->type->rule->subject == ON_DESCRIPTOR || !subject_path(call, &directory))
        return description_file(call, call->subject);
    return files_find(&call->trace->files, call->process->rank, directory, call->task->path.data);
}
