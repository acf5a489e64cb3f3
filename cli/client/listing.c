#include "cli/client/listing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/client/client.h"
#include "cli/client/times.h"
#include "lib/profile/value.h"
#include "lib/render/ending.h"
#include "lib/render/finding_titles.h"
#include "lib/render/grid.h"
#include "lib/util/text.h"

struct listing_column {
    const char *heading, *name;
    struct quantity (*format)(double value); /* NULL for text */
    /* Optional. Puts the text in words, with the help of the row's other fields. */
    void (*describe)(struct json_object *row, struct buffer *out);
};

#define TEXT(heading, name)       \
    {                             \
        heading, name, NULL, NULL \
    }
#define NUMBER(heading, name, format) \
    {                                 \
        heading, name, format, NULL   \
    }

static int64_t whole_number(struct json_object *row, const char *name)
{
    double number = answer_number(row, name);

    return number >= 0 && number <= INT32_MAX ? (int64_t)number : NONE;
}

static void describe_outcome(struct json_object *row, struct buffer *out)
{
    const char *state = answer_text(row, "state");
    double failed_steps = answer_number(row, "failed_steps");
    struct ending ending = {answer_text(row, "outcome"),      answer_text(row, "signal"),
                            whole_number(row, "exit_code"),   whole_number(row, "failed_exit_code"),
                            whole_number(row, "failed_rank"), whole_number(row, "task_count")};
    bool runs = text_equal(state, "running");

    if (runs || !ending_is_known(ending))
        buffer_puts(out, runs ? "running" : "ended");
    else
        ending_append(ending, out);
    if (failed_steps > 0 && (runs || !ending_is_failure(ending)))
        buffer_printf(out, ", %s step%s failed", units_count(failed_steps).text,
                      units_plural(failed_steps));
    if (text_equal(state, "partial"))
        buffer_puts(out, " (partial)");
}

static void describe_finding(struct json_object *row, struct buffer *out)
{
    const char *title = finding_title(answer_text(row, "finding"));
    const char *message = answer_text(row, "message");

    buffer_puts(out, title ? title : message ? message : "-");
}

static struct quantity format_time_lost(double seconds)
{
    return units_seconds(seconds > 0 ? seconds : NAN);
}

// clang-format off
#define LISTED_JOB_COLUMNS \
    {"OUTCOME", "state", NULL, describe_outcome}, NUMBER("START", "start", times_format), \
    NUMBER("TIME", "duration_s", units_seconds), NUMBER("NODES", "node_count", units_count), \
    NUMBER("LOST", "finding_seconds_lost", format_time_lost), {"FINDING", "finding", NULL, describe_finding}
#define LISTED_LOAD_COLUMNS \
    NUMBER("READ", "read_bytes", units_bytes), NUMBER("WRITTEN", "write_bytes", units_bytes), \
    NUMBER("CALLS", "calls", units_count), NUMBER("IN CALLS", "time_ns", units_ns), NUMBER("LATENCY", "latency_ns", units_ns)

static const struct {
    const char *rows;
    struct listing_column columns[14];
} listings[] = {
    [LISTING_OWN_JOBS] = {"jobs", {TEXT("JOB", "job"), TEXT("NAME", "name"), LISTED_JOB_COLUMNS, TEXT("RUN", "run")}},
    [LISTING_ALL_JOBS] = {"jobs", {TEXT("JOB", "job"), TEXT("USER", "user"), TEXT("NAME", "name"), LISTED_JOB_COLUMNS,
                                   TEXT("RUN", "run")}},
    [LISTING_LOAD] = {"jobs", {TEXT("JOB", "job"), TEXT("USER", "user"), TEXT("NAME", "name"), LISTED_LOAD_COLUMNS,
                               NUMBER("CPU", "cpu_s", units_seconds), NUMBER("TCP", "tcp_bytes", units_bytes),
                               TEXT("RUN", "run")}},
    [LISTING_MOUNTS] = {"mounts", {TEXT("MOUNT", "mount"), NUMBER("JOBS", "job_count", units_count), LISTED_LOAD_COLUMNS,
                                   NUMBER("WEEK BEFORE", "week_before_latency_ns", units_ns)}},
    [LISTING_NODES] = {"nodes", {TEXT("NODE", "node"), NUMBER("JOBS", "job_count", units_count),
                                 NUMBER("STRAGGLED IN", "straggled_jobs", units_count), NUMBER("LOST", "seconds_lost", format_time_lost),
                                 NUMBER("RETRANSMITTED IN", "retransmitting_jobs", units_count),
                                 NUMBER("RETRANSMITS", "retransmits", units_count), NUMBER("TCP", "tcp_bytes", units_bytes)}},
};
// clang-format on

static void add_cell(struct grid *grid, const struct listing_column *column,
                     struct json_object *row)
{
    if (column->describe) {
        struct buffer words = {0};

        column->describe(row, &words);
        grid_add(grid, words.data);
        buffer_free(&words);
        return;
    }
    char *text = column->format ? NULL : json_to_text(json_object_object_get(row, column->name));

    grid_add(grid, column->format ? column->format(answer_number(row, column->name)).text
                   : text         ? text
                                  : "-");
    free(text);
}

static void describe_load(struct terminal *terminal, struct json_object *answer)
{
    struct json_object *window = json_object_object_get(answer, "window");
    double jobs = answer_number(window, "job_count"), latency = answer_number(window, "latency_ns");
    double usual = answer_number(json_object_object_get(answer, "week_before"), "latency_ns");
    const char *mount = answer_text(answer, "mount");
    struct buffer text = {0};

    buffer_printf(&text, "%s, %s to %s: %s profiled job%s.",
                  mount ? mount : answer_text(answer, "node"),
                  times_format(answer_number(answer, "since")).text,
                  times_format(answer_number(answer, "until")).text, units_count(jobs).text,
                  units_plural(jobs));
    if (latency > 0)
        buffer_printf(&text, " A file call took %s", units_ns(latency).text);
    if (latency > 0 && usual > 0)
        buffer_printf(&text, ", %s the %s of the week before.", units_factor(latency / usual).text,
                      units_ns(usual).text);
    else if (latency > 0)
        buffer_puts(&text, "; there are no figures for the week before.");
    terminal_flush_line(terminal, "", 0, &text);
}

static void print_rows(struct terminal *terminal, const struct listing_column *columns,
                       struct json_object *rows, bool runs)
{
    struct grid grid = {0};

    for (const struct listing_column *column = columns; column->name; column++, grid.columns++) {
        grid.is_text[grid.columns] = !column->format;
        grid.optional[grid.columns] =
            text_equal(column->name, "start") || text_equal(column->name, "node_count");
        grid.hidden[grid.columns] =
            (!runs && strcmp(column->name, "run") == 0) ||
            !json_object_object_get_ex(json_object_array_get_idx(rows, 0), column->name, NULL);
    }
    for (const struct listing_column *column = columns; column->name; column++)
        grid_add(&grid, column->heading);
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        for (const struct listing_column *column = columns; column->name; column++)
            add_cell(&grid, column, json_object_array_get_idx(rows, i));
    grid_finish(&grid, terminal, "", 0);
}

size_t listing_print(enum listing listing, struct json_object *answer, bool runs)
{
    struct json_object *rows = json_object_object_get(answer, listings[listing].rows);
    size_t count = json_object_is_type(rows, json_type_array) ? json_object_array_length(rows) : 0;
    struct buffer text = {0};
    struct terminal terminal = terminal_for(STDOUT_FILENO, &text);

    if (listing == LISTING_LOAD)
        describe_load(&terminal, answer);
    if (!terminal.width_is_firm)
        terminal.width = INT16_MAX;
    if (count)
        print_rows(&terminal, listings[listing].columns, rows, runs);
    fputs(text.length ? text.data : "", stdout);
    buffer_free(&text);
    return count;
}
