/* From events to calls: joins the halves of a call, counts it, times it, and runs its action. */
#include <signal.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"
#include "lib/util/clock.h"

/* Another thread may close or reuse a descriptor while the call is in the kernel, so what it means
 * is resolved here. */
static void begin_call(struct task *task, const struct strace_event *event)
{
    const struct call_spec *spec = event->type->spec;

    if (task->begun)
        task_abandon_call(task);
    task->begun = event->type;
    task->begun_ns = event->time_ns;
    if (spec->operand == ON_DESCRIPTOR || spec->operand == ON_PATH_AT)
        task->description = description_hold(resolve_descriptor(task, event->arguments));
    if (spec->operand == ON_PATH_AT)
        resolve_note_directory(task, event->arguments);
    if (spec->act == act_close)
        descriptors_set(task->descriptors, argument_number(event->arguments), NULL, false);
}

static void count_gap(struct task *task, struct call_type *type)
{
    if (!known(task->returned_ns) || !known(task->begun_ns))
        return;

    int64_t gap_ns = or_zero(task->begun_ns - task->returned_ns);
    histogram_add(&type->stats.gap_ns, gap_ns);
    value_add(&task->process->amounts[METRIC_SYSCALL_GAP_NS], gap_ns);
}

static void note_failure(struct call *call)
{
    const char *directory;

    call->task->log->has_failures = true;
    call->error = call_type_fail(call->type, call->detail);
    value_add(&call->process->counters.calls.syscall_errors, 1);
    if ((call->type->spec->flags & IS_LOOKUP) && resolve_path(call, &directory))
        call->task->untimed.lookup_error = call->error;
    else if (call->type->spec->act == act_connect)
        act_connect(call);
    else if (call->type->spec->operand == ON_DESCRIPTOR && call->type->spec->act != act_ioctl)
        act_fail_on_file(call);
}

/* Without -T, a resumed call lasted until it resumed, and any other until its task's next line. */
static void time_call(struct task *task, const struct strace_event *event)
{
    bool stamped = task->log->reader.precise && known(task->begun_ns);

    task->untimed.type = event->type;
    task->untimed.start_ns = stamped ? task->begun_ns : NONE;
    task->returned_ns = NONE;
    if (known(event->duration_ns)) {
        task->returned_ns = stamped ? task->begun_ns + event->duration_ns : NONE;
        task->process->end_ns = value_max(task->process->end_ns, task->returned_ns);
        call_time_add(task, event->duration_ns);
    } else if (!stamped) {
        call_time_add(task, NONE);
    } else if (event->kind == STRACE_RESUMED) {
        call_time_add(task, or_zero(event->time_ns - task->begun_ns));
    }
}

static void finish_call(struct task *task, const struct strace_event *event, struct span arguments)
{
    struct call call = {
        .trace = task->log->trace,
        .task = task,
        .process = task->process,
        .type = event->type,
        .arguments = arguments,
        .value = event->value,
        .detail = event->detail,
        .description = task->description,
    };
    const struct call_spec *spec = event->type->spec;

    if (spec->act == act_exit) {
        act_exit(&call);
        return;
    }
    if (event->returned) {
        call.type->stats.count++;
        call.process->amounts[METRIC_SYSCALLS]++;
        call.trace->saw_transfers |=
            spec->moves_bytes && !(spec->flags & IS_SOCKET_CALL) && call.value >= 0;
        if (spec->operand == ON_PATH || spec->operand == ON_PATH_AT)
            call.path_argument = argument_at(arguments, spec->operand == ON_PATH_AT);
        if (span_starts(call.path_argument, "0x"))
            trace_omit(call.trace, OMITTED_RAW_PATH);
        count_gap(task, call.type);
        if (call.value == -1 && (span_starts(call.detail, " E") || span_starts(call.detail, " (e")))
            note_failure(&call);
        else if (spec->act && call.value >= 0)
            spec->act(&call);
        call.process->amounts[METRIC_FILE_CALLS] +=
            task->untimed.file_count > 0 || task->untimed.lookup_error;
        time_call(task, event);
    } else {
        task->returned_ns = NONE;
        if (!span_starts(event->detail, " ERESTART"))
            task_abandon_call(task);
    }
    task_forget_call(task);
}

static void resume_call(struct task *task, const struct strace_event *event)
{
    struct buffer *arguments = &task->begun_arguments;

    /* The log began in the middle of it, so its arguments are lost. */
    if (task->begun != event->type) {
        task_forget_call(task);
        task->begun_ns = NONE;
        arguments->length = 0;
        buffer_puts(arguments, "?, ");
    }
    buffer_append(arguments, event->arguments.at, span_length(event->arguments));
    finish_call(task, event, span_at(arguments->data, arguments->length));
}

static int64_t exit_code_of(struct span text)
{
    if (span_take(&text, "exited with "))
        return argument_number(text);

    struct span name = span_before(span_after(text, "SIG"), " ");
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigabbrev_np(number) && span_is(name, sigabbrev_np(number)))
            return 128 + number;
    return NONE;
}

/* A thread that execs takes over its leader's pid, and resumes the call under that. */
static void supersede(struct task *leader, struct span text)
{
    struct task *thread = task_find(leader->log, argument_number(span_after(text, " in pid ")));

    if (!thread || thread == leader)
        return;
    task_forget_call(leader);
    leader->begun = thread->begun;
    leader->begun_ns = thread->begun_ns;
    leader->begun_arguments.length = 0;
    if (thread->begun)
        buffer_puts(&leader->begun_arguments, thread->begun_arguments.data);
    task_end(thread);
}

static void replay_exit(struct task *task, struct span text)
{
    struct job *job = &task->log->trace->profile->job;

    if (span_starts(text, "superseded")) {
        supersede(task, text);
        return;
    }
    if (task == task->log->root && !task->log->is_child)
        job->exit_code = value_max(job->exit_code, exit_code_of(text));
    task_end(task);
}

static void advance_time(struct task *task, int64_t time_ns)
{
    struct process *process = task->process;
    struct trace *trace = task->log->trace;

    if (task->untimed.type) {
        trace->estimated_times = true;
        call_time_add(task, known(time_ns) ? or_zero(time_ns - task->untimed.start_ns) : NONE);
    }
    if (!known(time_ns))
        return;
    process->start_ns = value_min(process->start_ns, time_ns);
    process->end_ns = value_max(process->end_ns, time_ns);
    if (time_ns / NS_PER_S != process->second) {
        flush_amounts(trace, process);
        process->second = time_ns / NS_PER_S;
    }
}

void replay_event(struct log *log, const struct strace_event *event)
{
    struct task *task = task_of_event(log, event);

    log->last_pid = event->pid;
    if (!task)
        return;
    advance_time(task, event->time_ns);
    switch (event->kind) {
    case STRACE_CALL:
        begin_call(task, event);
        finish_call(task, event, event->arguments);
        break;
    case STRACE_UNFINISHED:
        begin_call(task, event);
        task->begun_arguments.length = 0;
        buffer_append(&task->begun_arguments, event->arguments.at, span_length(event->arguments));
        break;
    case STRACE_RESUMED:
        resume_call(task, event);
        break;
    case STRACE_EXIT:
        replay_exit(task, event->arguments);
        break;
    case STRACE_SIGNAL:
        break;
    }
}
