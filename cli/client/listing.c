#include "cli/client/listing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/client/client.h"
#include "cli/client/times.h"
#include "lib/render/grid.h"

struct field {
    const char *heading, *name;
    struct quantity (*format)(double value); /* NULL for text */
};

static struct quantity loss(double seconds)
{
    return units_seconds(seconds > 0 ? seconds : NAN);
}

// clang-format off
#define JOB_FIELDS \
    {"STATE", "state", NULL}, {"START", "start", times_format}, {"TIME", "duration_s", units_seconds}, \
    {"NODES", "node_count", units_count}, {"LOST", "seconds_lost", loss}, {"FINDING", "finding", NULL}
#define LOAD_FIELDS \
    {"READ", "read_bytes", units_bytes}, {"WRITTEN", "write_bytes", units_bytes}, \
    {"CALLS", "calls", units_count}, {"IN CALLS", "time_ns", units_ns}, {"LATENCY", "latency_ns", units_ns}

static const struct {
    const char *rows;
    struct field fields[14];
} listings[] = {
    [LISTING_OWN_JOBS] = {"jobs", {{"JOB", "job", NULL}, {"NAME", "name", NULL}, JOB_FIELDS, {"RUN", "run", NULL}}},
    [LISTING_ALL_JOBS] = {"jobs", {{"JOB", "job", NULL}, {"USER", "user", NULL}, {"NAME", "name", NULL}, JOB_FIELDS,
                                   {"RUN", "run", NULL}}},
    [LISTING_LOAD] = {"jobs", {{"JOB", "job", NULL}, {"USER", "user", NULL}, {"NAME", "name", NULL}, LOAD_FIELDS,
                               {"CPU", "cpu_s", units_seconds}, {"TCP", "tcp_bytes", units_bytes},
                               {"RUN", "run", NULL}}},
    [LISTING_MOUNTS] = {"mounts", {{"MOUNT", "mount", NULL}, {"JOBS", "job_count", units_count}, LOAD_FIELDS,
                                   {"WEEK BEFORE", "week_before_latency_ns", units_ns}}},
    [LISTING_NODES] = {"nodes", {{"NODE", "node", NULL}, {"JOBS", "job_count", units_count},
                                 {"STRAGGLED IN", "straggled_jobs", units_count}, {"LOST", "seconds_lost", loss},
                                 {"RETRANSMITTED IN", "retransmitting_jobs", units_count},
                                 {"RETRANSMITS", "retransmits", units_count}, {"TCP", "tcp_bytes", units_bytes}}},
};
// clang-format on

static void add_cell(struct grid *grid, const struct field *field, struct json_object *row)
{
    char *text = field->format ? NULL : json_to_text(json_object_object_get(row, field->name));

    grid_add(grid, field->format ? field->format(answer_number(row, field->name)).text
                   : text        ? text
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

static void print_rows(struct terminal *terminal, const struct field *fields,
                       struct json_object *rows, bool runs)
{
    struct grid grid = {0};

    for (const struct field *field = fields; field->name; field++, grid.columns++) {
        grid.is_text[grid.columns] = !field->format;
        grid.hidden[grid.columns] =
            (!runs && strcmp(field->name, "run") == 0) ||
            !json_object_object_get_ex(json_object_array_get_idx(rows, 0), field->name, NULL);
    }
    for (const struct field *field = fields; field->name; field++)
        grid_add(&grid, field->heading);
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        for (const struct field *field = fields; field->name; field++)
            add_cell(&grid, field, json_object_array_get_idx(rows, i));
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
        print_rows(&terminal, listings[listing].fields, rows, runs);
    fputs(text.length ? text.data : "", stdout);
    buffer_free(&text);
    return count;
}
