/* Calls that make, remove and change the names of files. As in a job's profile, a file keeps the
 * path that it was opened by, and its row says what became of it. */
#include <stdio.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"

void act_make_node(struct call *call)
{
    struct traced_file *file = resolve_file(call);
    struct span mode = argument_at(call->arguments, (call->type->spec->operand == ON_PATH_AT) + 1);

    if (file) {
        files_note_exists(file);
        file->special = file_type_is_special(argument_file_type(mode));
    }
    act_metadata(call);
}

void act_unlink(struct call *call)
{
    struct traced_file *file = resolve_file(call);

    if (file) {
        files_note_exists(file);
        file->deleted = true;
    }
    act_metadata(call);
}

void act_rename(struct call *call)
{
    struct path_names *names = &call->trace->files.names;
    struct traced_file *old = resolve_file(call), *new = resolve_second_file(call);

    act_metadata(call);
    if (!old || !new || old == new)
        return;
    path_names_note_rename(names, old->path, new->path);
    if (argument_has_flag(argument_at(call->arguments, 4), "RENAME_EXCHANGE", RENAME_EXCHANGE)) {
        path_names_note_rename(names, new->path, old->path);
        return;
    }
    files_note_exists(new);
    files_note_exists(old);
    new->special |= old->special;
    old->renamed_to = new->path;
    if (new->flushed && !new->special) /* its row may say that it is gone */
        files_use(&call->trace->files, new);
}
