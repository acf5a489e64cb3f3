/* From events to calls: joins the halves of a call, counts it, times it, and runs its action. */
#include <signal.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/clock.h"

static void charge_file(struct file_use *use, enum file_time kind, int64_t ns)
{
    if (kind == TIME_READING)
        histogram_add(&use->read_latency_ns, ns);
    else if (kind == TIME_WRITING)
        histogram_add(&use->write_latency_ns, ns);
    else
        value_add(kind == TIME_SYNCING ? &use->sync_ns : &use->metadata_ns, ns);
}

void replay_charge(struct task *task, int64_t duration_ns)
{
    struct charge *charge = &task->charge;
    struct traced_files *files = &task->log->trace->files;
    int64_t *amounts = task->process->amounts;

    if (charge->lookup_error)
        list_failed_lookup(task, duration_ns);
    if (charge->type && (charge->type->rule->variant & MAY_WAIT_FOR_LOCK))
        charge->file_count = 0;
    if (charge->type && known(duration_ns)) {
        files->timed = true;
        histogram_add(&charge->type->stats.latency_ns, duration_ns);
        value_add(&amounts[METRIC_SYSCALL_LATENCY_NS], duration_ns);
        if (charge->file_count > 0 || charge->lookup_error)
            value_add(&amounts[METRIC_FILE_TIME_NS], duration_ns);
        /* A copy's two files share its time. */
        for (int i = 0; i < charge->file_count; i++)
            charge_file(files_use(files, charge->files[i]), charge->kinds[i],
                        duration_ns >> (charge->file_count - 1));
    }
    if (charge->file_count == 1)
        refund_note(charge->files[0], task->process, duration_ns);
    charge->type = NULL;
    charge->file_count = 0;
    charge->lookup_error = NULL;
}

void trace_omit(struct trace *trace, enum omission_kind kind)
{
    omissions_add(&trace->run->omissions, (struct omission){.kind = kind}, 1);
}

static void forget_call(struct task *task)
{
    description_release(task->subject);
    task->subject = NULL;
    task->begun = NULL;
    task->begun_child = 0;
}

void replay_abandon_call(struct task *task)
{
    const struct description *subject = task->subject;

    /* Threads often wait on a pipe or a socket until their process ends, and so move nothing. */
    if (task->begun && task->begun->rule->moves_bytes && subject &&
        (subject->tcp ? task->begun->rule->act != act_read
                      : subject->file && !subject->file->special))
        trace_omit(task->log->trace, OMITTED_NO_RESULT);
    forget_call(task);
}

/* Another thread may close or reuse a descriptor while the call is in the kernel, so what it means
 * is settled here. */
static void begin_call(struct task *task, const struct strace_event *event)
{
    const struct call_rule *rule = event->type->rule;

    replay_abandon_call(task);
    task->begun = event->type;
    task->begun_ns = event->time_ns;
    if (rule->subject == ON_DESCRIPTOR || rule->subject == ON_PATH_AT)
        task->subject = description_hold(subject_description(task, event->arguments));
    if (rule->subject == ON_PATH_AT)
        subject_note_directory(task, event->arguments);
    if (rule->act == act_close)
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
    if ((call->type->rule->variant & IS_LOOKUP) && subject_path(call, &directory))
        call->task->charge.lookup_error = call->error;
    else if (call->type->rule->act == act_connect)
        act_connect(call);
    else if (call->type->rule->subject == ON_DESCRIPTOR && call->type->rule->act != act_ioctl)
        call_fail_on_file(call);
}

/* Without -T, a call that was resumed lasted until then, and any other until its task's next line.
 */
static void time_call(struct task *task, const struct strace_event *event)
{
    bool stamped = task->log->reader.precise && known(task->begun_ns);

    task->charge.type = event->type;
    task->charge.start_ns = stamped ? task->begun_ns : NONE;
    task->returned_ns = NONE;
    if (known(event->duration_ns)) {
        task->returned_ns = stamped ? task->begun_ns + event->duration_ns : NONE;
        task->process->end_ns = value_max(task->process->end_ns, task->returned_ns);
        replay_charge(task, event->duration_ns);
    } else if (!stamped) {
        replay_charge(task, NONE);
    } else if (event->kind == STRACE_RESUMED) {
        replay_charge(task, or_zero(event->time_ns - task->begun_ns));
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
        .subject = task->subject,
    };
    const struct call_rule *rule = event->type->rule;

    if (rule->act == act_exit) {
        act_exit(&call);
        return;
    }
    if (event->returned) {
        call.type->stats.count++;
        call.process->amounts[METRIC_SYSCALLS]++;
        call.trace->saw_transfers |=
            rule->moves_bytes && !(rule->variant & IS_SOCKET_CALL) && call.value >= 0;
        if (subject_path_is_raw(&call))
            trace_omit(call.trace, OMITTED_RAW_PATH);
        count_gap(task, call.type);
        if (call.value == -1 && (span_starts(call.detail, " E") || span_starts(call.detail, " (e")))
            note_failure(&call);
        else if (rule->act && call.value >= 0)
            rule->act(&call);
        call.process->amounts[METRIC_FILE_CALLS] +=
            task->charge.file_count > 0 || task->charge.lookup_error;
        time_call(task, event);
    } else {
        task->returned_ns = NONE;
        if (!span_starts(event->detail, " ERESTART"))
            replay_abandon_call(task);
    }
    forget_call(task);
}

static void resume_call(struct task *task, const struct strace_event *event)
{
    struct buffer *arguments = &task->begun_arguments;

    /* The log began in the middle of it, so its arguments are lost. */
    if (task->begun != event->type) {
        forget_call(task);
        task->begun_ns = NONE;
        arguments->length = 0;
        buffer_puts(arguments, "?, ");
    }
    buffer_append(arguments, event->arguments.at, span_length(event->arguments));
    finish_call(task, event, (struct span){arguments->data, arguments->data + arguments->length});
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
    forget_call(leader);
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

    if (task->charge.type) {
        trace->estimated_times = true;
        replay_charge(task, known(time_ns) ? or_zero(time_ns - task->charge.start_ns) : NONE);
    }
    if (!known(time_ns))
        return;
    process->start_ns = value_min(process->start_ns, time_ns);
    process->end_ns = value_max(process->end_ns, time_ns);
    if (time_ns / NS_PER_S != process->second) {
        list_amounts(trace, process);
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
