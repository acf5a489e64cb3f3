/* The job and each node are a trace's processes. Whatever has a start and an end is a slice on a
 * track of its own, and each series is a counter of its rate. */
#include "lib/render/trace.h"

#include "lib/profile/json.h"
#include "lib/render/caveats.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    JOB_PID = 1
};

struct trace {
    const struct profile *profile;
    struct buffer *out;
    int64_t end_us;
    int tracks;
    bool has_events;
};

static void set(struct json_object *object, const char *name, struct json_object *value)
{
    json_object_object_add(object, name, value);
}

static struct json_object *new_event(const char *phase, const char *name, int pid, int tid)
{
    struct json_object *event = allocated(json_object_new_object());

    set(event, "ph", json_object_new_string(phase));
    set(event, "name", json_from_text(name));
    set(event, "pid", json_object_new_int(pid));
    set(event, "tid", json_object_new_int(tid));
    return event;
}

static void emit(struct trace *trace, struct json_object *event, int64_t time_us,
                 struct json_object *arguments)
{
    set(event, "ts", json_object_new_int64(or_zero(time_us - trace->profile->job.start_us)));
    set(event, "args", arguments);
    buffer_puts(trace->out, trace->has_events ? ",\n" : "\n");
    json_append(trace->out, event);
    trace->has_events = true;
}

static struct json_object *one_argument(const char *name, struct json_object *value)
{
    struct json_object *arguments = allocated(json_object_new_object());

    set(arguments, name, value);
    return arguments;
}

static void emit_name(struct trace *trace, const char *kind, int pid, int tid, const char *name)
{
    emit(trace, new_event("M", kind, pid, tid), 0, one_argument("name", json_from_text(name)));
}

static int pid_of(const struct trace *trace, const char *node_name)
{
    int pid = JOB_PID;

    TABLE_FOR_EACH (const struct node_row, node, &trace->profile->nodes) {
        pid++;
        if (node_name && text_equal(node->node, node_name))
            return pid;
    }
    return JOB_PID;
}

static struct json_object *measured_columns(record_type type, const void *record)
{
    struct json_object *object = record_to_json(type, record);

    json_object_object_foreach (object, name, value)
        if (!value)
            json_object_object_del(object, name);
    return object;
}

struct slice {
    char *name; /* freed here */
    const char *node;
    int64_t start_us, end_us;
};

static void emit_slice(struct trace *trace, record_type type, const void *record,
                       struct slice slice)
{
    if (known(slice.start_us)) {
        int pid = pid_of(trace, slice.node);
        int64_t end_us = known(slice.end_us) ? slice.end_us : trace->end_us;
        struct json_object *event = new_event("X", slice.name, pid, ++trace->tracks);

        set(event, "dur", json_object_new_int64(or_zero(end_us - slice.start_us)));
        emit_name(trace, "thread_name", pid, trace->tracks, slice.name);
        emit(trace, event, slice.start_us, measured_columns(type, record));
    }
    free(slice.name);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void emit_slices(struct trace *trace)
{
    const struct profile *profile = trace->profile;

    emit_slice(trace, job_columns, &profile->job,
               (struct slice){xasprintf("job %s", or_empty(profile->job.name)), NULL,
                              profile->job.start_us, trace->end_us});
    TABLE_FOR_EACH (const struct step_row, step, &profile->steps)
        emit_slice(
            trace, step_row_columns, step,
            (struct slice){xasprintf("step %s %s", or_empty(step->step), or_empty(step->name)),
                           NULL, step->start_us, step->end_us});
    TABLE_FOR_EACH (const struct rank_row, rank, &profile->ranks)
        emit_slice(trace, rank_row_columns, rank,
                   (struct slice){
                       xasprintf("%s %lld of launch %s", rank->members > 1 ? "ranks from" : "rank",
                                 (long long)rank->rank, or_empty(rank->launch)),
                       rank->node, rank->row.other ? NONE : rank->start_us, rank->end_us});
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        emit_slice(
            trace, process_row_columns, process,
            (struct slice){xasprintf("%s %lld", or_empty(process->comm), (long long)process->pid),
                           process->node, process->start_us, process->end_us});
    TABLE_FOR_EACH (const struct connection_row, connection, &profile->connections)
        emit_slice(trace, connection_row_columns, connection,
                   (struct slice){xasprintf("tcp %s - %s", or_empty(connection->local),
                                            or_empty(connection->remote)),
                                  connection->node, connection->start_us,
                                  connection->start_us + or_zero(connection->lifetime_ns) / 1000});
}

static char *counter_name(const struct series_row *row)
{
    const char *metric = or_empty(row->metric);

    if (known(row->rank))
        return xasprintf("rank %lld of launch %s: %s/s", (long long)row->rank,
                         or_empty(row->launch), metric);
    if (row->mount || row->node)
        return xasprintf("%s: %s/s", row->mount ? row->mount : row->node, metric);
    return xasprintf("%s/s", metric);
}

static void emit_counter(struct trace *trace, const struct series_row *row)
{
    const struct series *series = &row->slots;
    char *name = counter_name(row);
    int pid = pid_of(trace, row->node);
    double shown = -1;

    for (int64_t i = 0; series->length && i <= series->length; i++) {
        double rate =
            i < series->length ? (double)or_zero(series->values[i]) / (double)series->width_s : 0;

        if (rate != shown)
            emit(trace, new_event("C", name, pid, 0),
                 (int64_t)((uint64_t)(series->start_s + i * series->width_s) * US_PER_S),
                 one_argument("value", json_object_new_double(rate)));
        shown = rate;
    }
    free(name);
}

static void emit_note(struct trace *trace, const char *text, struct json_object *arguments)
{
    struct json_object *event = new_event("i", or_empty(text), JOB_PID, 0);

    set(event, "s", json_object_new_string("p"));
    emit(trace, event, 0, arguments);
}

void render_trace(const struct profile *profile, struct buffer *out)
{
    struct trace trace = {.profile = profile,
                          .out = out,
                          .end_us = value_max(profile->job.end_us, profile->job.updated_us)};
    struct caveats caveats = caveats_of(profile);
    int pid = JOB_PID;

    buffer_puts(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    emit_name(&trace, "process_name", JOB_PID, 0, "job");
    TABLE_FOR_EACH (const struct node_row, node, &profile->nodes)
        emit_name(&trace, "process_name", ++pid, 0, node->node ? node->node : "other nodes");
    emit_slices(&trace);
    TABLE_FOR_EACH (const struct series_row, row, &profile->series)
        emit_counter(&trace, row);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings)
        emit_note(&trace, finding->message, measured_columns(finding_row_columns, finding));
    for (size_t i = 0; i < caveats.count; i++)
        emit_note(&trace, caveats.items[i].text, json_object_new_object());
    buffer_puts(out, "\n]}\n");
    caveats_free(&caveats);
}
