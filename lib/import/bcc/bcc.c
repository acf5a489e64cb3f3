/* BCC logs as an import format, and what each line of one means. */
#include <stdlib.h>

#include "lib/import/bcc/node.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"

/* A terminal echoes the key that stops a tool, with no newline. */
static struct span without_interrupt(struct span text)
{
    while (span_take(&text, "^C"))
        ;
    if (span_ends(text, "^C"))
        text.end -= 2;
    return text;
}

static int64_t time_of(struct bcc_log *log, const struct bcc_row *row)
{
    if (!known(row->time_of_day_ns))
        return row->elapsed_ns;

    int64_t node_us = log->node->first_us[TIMELINE_TIME_OF_DAY];
    int64_t near_ns = log->time_ns ?: known(node_us) ? node_us * 1000 : NONE;
    return log->time_ns = timeline_place_ns(row->time_of_day_ns, near_ns);
}

void bcc_log_read(struct bcc_log *log, const struct line *whole)
{
    struct line line = {without_interrupt(whole->text), whole->number, whole->cut};
    struct quality *quality = &log->node->profile->quality;
    struct span text = span_trim(line.text);
    struct bcc_row row;
    int64_t lost;

    if (!log->layout.tool && log->expected)
        bcc_guess_layout(log->expected, &line, &log->layout);

    if (log->layout.tool && bcc_parse_row(&log->layout, &line, &row)) {
        log->rows++;
        bcc_node_add(log->node, &row, time_of(log, &row));
    } else if (bcc_parse_loss(text, &lost)) {
        value_add(&quality->lost_events, lost);
    } else if (!span_empty(text) && !span_starts(text, "Tracing ") &&
               !bcc_parse_header(text, &log->layout)) {
        skipped_add(&log->skipped, line.number, text);
        quality->skipped_lines++;
        log->bad_rows += log->layout.tool && is_digit(*text.at) && !line.cut;
    }
    log->node->tools[log->layout.tool] = true;
    value_add(&quality->lost_events, 0);
}

static bool recognises(struct span head)
{
    struct bcc_layout layout;

    for (struct line line; input_split_line(&head, &line);)
        if (bcc_parse_header(without_interrupt(line.text), &layout))
            return true;
    return false;
}

/* All logs of a node describe the same processes. */
static char *group(const struct source *source)
{
    return source->rank == IMPORT_RANK_AUTO ? NULL : xstrdup("");
}

static int read_log(struct bcc_node *node, struct source *source, struct import_run *run,
                    struct error *error)
{
    struct input *input = source_open(source, run, error);
    struct bcc_log log = {.node = node};

    if (!input)
        return -1;
    for (struct line line; input_line(input, &line);)
        bcc_log_read(&log, &line);
    skipped_warn(&log.skipped, source, run);
    if (source_close(source, input, error) < 0)
        return -1;
    if (log.rows == 0 && log.bad_rows > 0)
        return error_set(error, "%s: none of its rows fits its header", source->name);
    if (log.rows == 0)
        source_warn(source, run, "it has a header, but no rows");
    return 0;
}

static struct profile *read_logs(struct source *sources, size_t count, struct import_run *run,
                                 struct error *error)
{
    int64_t rank = sources->rank == IMPORT_RANK_AUTO ? run->next_rank++ : sources->rank;
    struct bcc_node *node = bcc_node_create(sources->node, rank);
    int status = 0;

    for (size_t i = 0; i < count && status == 0; i++)
        status = read_log(node, &sources[i], run, error);

    struct profile *profile = status == 0 ? bcc_node_profile(node) : NULL;
    bcc_node_destroy(node);
    return profile;
}

const struct import_format bcc_format = {
    .name = "bcc",
    .recognises = recognises,
    .group = group,
    .read = read_logs,
};
