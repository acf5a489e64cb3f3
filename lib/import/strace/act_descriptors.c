/* Calls that make, copy and close descriptors. */
#include <fcntl.h>
#include <linux/close_range.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"

static bool names_close_on_exec(const struct call *call)
{
    return span_find(argument_from_end(call->arguments, 0), "CLOEXEC") != NULL;
}

/* begin_call has already removed the descriptor from the table. */
void act_close(struct call *call)
{
    struct file_use *use = call_use_file(call, resolve_file(call), TIME_METADATA);

    if (use)
        value_add(&use->closes, 1);
}

void act_close_range(struct call *call)
{
    int64_t first = argument_number(call->arguments);
    int64_t last = argument_number(argument_at(call->arguments, 1)); /* or ~0U */
    struct span flags = argument_at(call->arguments, 2);
    struct task *task = call->task;

    if (argument_has_flag(flags, "UNSHARE", CLOSE_RANGE_UNSHARE))
        task->descriptors = descriptors_unshare(task->descriptors);
    if (known(first))
        descriptors_close_range(task->descriptors, first, known(last) ? last : INT32_MAX,
                                argument_has_flag(flags, "CLOEXEC", CLOSE_RANGE_CLOEXEC));
}

static void duplicate(struct call *call, bool close_on_exec)
{
    /* Bytes through a copy of descriptor 0, 1 or 2 count as the standard streams' bytes. */
    if (!call->description && (uint64_t)argument_number(call->arguments) <= 2)
        resolve_new_descriptor(call, NULL, close_on_exec)->copies_stream = true;
    else
        descriptors_set(call->task->descriptors, call->value, call->description, close_on_exec);
}

void act_dup(struct call *call)
{
    duplicate(call, names_close_on_exec(call));
}

static void set_close_on_exec(struct call *call, bool close_on_exec)
{
    descriptors_set(call->task->descriptors, argument_number(call->arguments), call->description,
                    close_on_exec);
}

void act_fcntl(struct call *call)
{
    struct span command = argument_at(call->arguments, 1);
    struct span value = argument_from_end(call->arguments, 0);

    if (span_find(command, "F_DUPFD") || span_is(command, "0") || span_is(command, "0x406"))
        duplicate(call, span_find(command, "CLOEXEC") || span_is(command, "0x406"));
    else if (span_find(command, "F_SETFD") || span_is(command, "0x2"))
        set_close_on_exec(call, argument_has_flag(value, "FD_CLOEXEC", FD_CLOEXEC));
    else if ((span_find(command, "F_SETFL") || span_is(command, "0x4")) && call->description)
        call->description->appends = argument_has_flag(value, "O_APPEND", O_APPEND);
}

void act_ioctl(struct call *call)
{
    if (span_ends(span_trim(call->arguments), "CLEX"))
        set_close_on_exec(call, span_ends(span_trim(call->arguments), "FIOCLEX"));
}

void act_new_descriptor(struct call *call)
{
    resolve_new_descriptor(call, NULL, names_close_on_exec(call));
}

void act_new_pair(struct call *call)
{
    struct span pair = span_after(call->arguments, "[");

    if (span_empty(pair))
        trace_omit(call->trace, OMITTED_UNDECODED);
    for (int i = 0; i < 2; i++) {
        int64_t number = argument_number(argument_at(pair, i));

        if (known(number) && number <= INT32_MAX)
            descriptors_set(call->task->descriptors, number, description_create(NULL),
                            span_find(call->arguments, "CLOEXEC") != NULL);
    }
}
