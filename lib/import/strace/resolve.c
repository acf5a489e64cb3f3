/* What a call's descriptors and paths stand for. Where -y labels a descriptor, the label wins over
 * what the replay has worked out, because a log may lack calls. */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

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

struct tcp_socket *resolve_as_tcp(struct task *task, struct description *description)
{
    struct trace *trace = task->log->trace;

    if (!description->tcp) {
        description->tcp = tcp_socket_create(trace->profile, trace->node, task->process->rank);
        description->file = NULL;
        trace->saw_tcp = true;
    }
    return description->tcp;
}

static void apply_label(struct task *task, struct description *description, struct span label)
{
    struct trace *trace = task->log->trace;
    const char *path = path_of_label(trace, label);
    bool is_same_file = path && description->file && description->real_path &&
                        path_names_was_renamed(&trace->files.names, description->real_path, path);

    if (!is_same_file)
        description->file =
            path ? files_find(&trace->files, task->process->rank, NULL, path) : NULL;
    free(description->real_path);
    description->real_path = path && strlen(path) <= PATH_MAX ? xstrdup(path) : NULL;
    if (description->file && span_find(label, "<char "))
        description->file->special = true;
    if (span_starts(label, "TCP"))
        tcp_socket_read_label(resolve_as_tcp(task, description), label);
    free(description->label);
    description->label = xstrndup(label.at, span_length(label));
}

struct description *resolve_descriptor(struct task *task, struct span text)
{
    int64_t number;

    if (!argument_take_number(&text, &number) || number < 0 || number > INT32_MAX)
        return NULL;

    struct description *description = descriptors_find(task->descriptors, number);
    struct span label = argument_label(text);
    if (span_empty(label) ||
        (description && description->label && span_is(label, description->label)))
        return description;

    /* A socket's label changes as it connects, and a file's when it is renamed. */
    if (!description || (description->tcp && !span_starts(label, "TCP") &&
                         !span_starts(label, "socket:") && !span_starts(label, "\\x"))) {
        description = description_create(NULL);
        description->label_only = true;
        descriptors_set(task->descriptors, number, description, false);
    }
    description->readable = description->writable = true;
    apply_label(task, description, label);
    return description;
}

struct description *resolve_new_descriptor(struct call *call, struct traced_file *file,
                                           bool close_on_exec)
{
    struct description *description = description_create(file);
    struct span label = argument_label(call->detail);

    descriptors_set(call->task->descriptors, MIN(call->value, INT32_MAX), description,
                    close_on_exec);
    if (!span_empty(label))
        apply_label(call->task, description, label);
    return description;
}

/* In each style of -X, and under -e raw=. */
static bool take_at_fdcwd(struct span *text)
{
    if (!span_take(text, "AT_FDCWD") && !span_take(text, "-100") &&
        !span_take(text, "0xffffff9c") && !span_take(text, "0xffffffffffffff9c"))
        return false;
    span_take(text, " /* AT_FDCWD */");
    return true;
}

static void set_real_directory(struct task *task, const char *path)
{
    struct process *process = task->process;

    if (path && !text_equal(path, process->real_directory))
        process->real_directory = files_keep_directory(&task->log->trace->files, path);
}

void resolve_note_directory(struct task *task, struct span text)
{
    if (take_at_fdcwd(&text) && span_starts(text, "<"))
        set_real_directory(task, path_of_label(task->log->trace, argument_label(text)));
}

/* Puts into `task->path` the path that the argument `text` names. For the calls that end in "at",
 * `before` starts with the argument before it, and `base` is the description of that. */
static bool read_path(struct call *call, struct span text, struct span before,
                      const struct description *base, const char **directory)
{
    struct buffer *path = &call->task->path, *name = &call->trace->scratch;
    const char *real_start = NULL;

    name->length = path->length = 0;
    if (!span_starts(text, "\"") || span_starts(text, "\"\"") || !argument_string(text, name))
        return false;

    *directory = call->process->directory;
    if (call->type->spec->operand != ON_PATH_AT || take_at_fdcwd(&before)) {
        real_start = call->process->real_directory;
    } else if (base && base->real_path) {
        real_start = base->real_path;
    } else if (base && base->file) {
        buffer_puts(path, base->file->path);
        *directory = base->file->directory;
    } else {
        *directory = files_keep_directory(&call->trace->files, UNKNOWN_DIRECTORY);
    }
    buffer_puts(path, real_start ?: "");
    (real_start ? path_extend_real : path_extend)(path, span_of(name->data));
    return true;
}

bool resolve_path(struct call *call, const char **directory)
{
    return read_path(call, call->path_argument, call->arguments, call->description, directory);
}

void resolve_note_real_path(struct call *call, const char *real)
{
    struct buffer *path = &call->task->path;
    const char *directory;

    if (!real || !resolve_path(call, &directory))
        return;
    path_names_note_real(&call->trace->files.names, path->data, real);

    /* Old releases of strace do not label AT_FDCWD. */
    size_t length = strlen(real);
    if (path->data[0] != '/' && !call->description && directory == call->process->directory &&
        length > path->length && span_ends(span_of(real), path->data) &&
        real[length - path->length - 1] == '/') {
        char *start = xstrndup(real, length - path->length - 1 ?: 1);

        set_real_directory(call->task, start);
        free(start);
    }
}

static struct traced_file *file_of_path(struct call *call, const char *directory)
{
    struct traced_files *files = &call->trace->files;

    path_names_resolve(&files->names, &call->task->path);
    return files_find(files, call->process->rank, directory, call->task->path.data);
}

struct traced_file *resolve_description_file(struct call *call, struct description *description)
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

struct traced_file *resolve_file(struct call *call)
{
    const char *directory;

    if (call->type->spec->operand != ON_DESCRIPTOR && resolve_path(call, &directory))
        return file_of_path(call, directory);
    return span_starts(call->path_argument, "0x")
               ? NULL
               : resolve_description_file(call, call->description);
}

struct traced_file *resolve_second_file(struct call *call)
{
    bool at = call->type->spec->operand == ON_PATH_AT;
    struct span text = argument_at(call->arguments, at ? 3 : 1),
                before = argument_at(call->arguments, 2);
    const struct description *base = at ? resolve_descriptor(call->task, before) : NULL;
    const char *directory;

    return read_path(call, text, before, base, &directory) ? file_of_path(call, directory) : NULL;
}
