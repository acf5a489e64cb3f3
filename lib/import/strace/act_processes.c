/* Calls that make and change processes. */
#include <stdio.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"
#include "lib/util/alloc.h"

void act_clone(struct call *call)
{
    if (strcmp(call->type->name, "clone3") == 0 && span_starts(call->arguments, "0x"))
        trace_omit(call->trace, OMITTED_UNDECODED);
    if (call->value > 0)
        task_spawn(call->task, call->value, call->arguments);
}

/* strace -v shows the environment. */
static int64_t rank_in_environment(struct span environment)
{
    static const char *const variables[] = {
        "\"OMPI_COMM_WORLD_RANK=",
        "\"PMIX_RANK=",
        "\"PMI_RANK=",
        "\"RANK=",
    };
    int64_t rank = NONE;

    for (size_t i = 0; i < ARRAY_SIZE(variables) && !known(rank); i++)
        rank = argument_number(span_after(environment, variables[i]));
    return rank <= INT32_MAX ? rank : NONE;
}

void act_exec(struct call *call)
{
    struct process *process = call->process;
    int64_t rank = rank_in_environment(
        argument_at(call->arguments, call->type->spec->operand == ON_PATH_AT ? 3 : 2));
    const char *directory;

    if (resolve_path(call, &directory))
        snprintf(process->comm, sizeof process->comm, "%s", basename(call->task->path.data));
    if (known(rank) && call->task->log->source->rank == NONE)
        process->rank = rank;

    call->task->descriptors = descriptors_unshare(call->task->descriptors);
    descriptors_exec(call->task->descriptors);
}

void act_chdir(struct call *call)
{
    struct traced_file *target = resolve_file(call);
    struct process *process = call->process;
    struct buffer path = {0};

    path_extend(&path, span_of(target ? target->directory ?: "." : UNKNOWN_DIRECTORY));
    path_extend(&path, span_of(target ? target->path : "."));
    process->directory =
        files_keep_directory(&call->trace->files, strcmp(path.data, ".") != 0 ? path.data : NULL);
    if (process->real_directory)
        process->real_directory = path.data[0] == '/' ? process->directory : NULL;
    buffer_free(&path);
}

/* Without -f, lines carry no pid. A program's first thread asks for one of these early. */
void act_learn_pid(struct call *call)
{
    if (!known(call->process->pid))
        call->process->pid = call->value;
}

/* -qq leaves out the line that would end the task. */
void act_exit(struct call *call)
{
    struct task *task = call->task;
    struct job *job = &call->trace->profile->job;
    int64_t code = argument_number(call->arguments);

    if (task == task->log->root && !task->log->is_child && known(code))
        job->exit_code = value_max(job->exit_code, code & 0xff);
    task->log->pending_exits++;
    task_end(task);
}
