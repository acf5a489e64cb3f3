#include "lib/render/compare.h"

#include <math.h>

#include "lib/findings/findings.h"
#include "lib/render/caveats.h"
#include "lib/render/changes.h"
#include "lib/render/ending.h"
#include "lib/render/field.h"
#include "lib/render/grid.h"
#include "lib/render/library_swaps.h"
#include "lib/render/phrases.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    INDENT = 10,
    TOP_ROWS = 4,
};

/* Smaller differences than these, of the run and of the largest change, are noise. */
#define SAME_SHARE 0.02
#define MINOR_SHARE 0.02

static double difference_ns(const struct change_row *change)
{
    return known(change->a_ns) && known(change->b_ns) ? (double)(change->b_ns - change->a_ns) : NAN;
}

static void append_difference(double ns, struct buffer *out)
{
    buffer_printf(out, "%s%s", ns > 0 ? "+" : ns < 0 ? "-" : "", units_ns(fabs(ns)).text);
}

static void append_ratio(double a, double b, struct buffer *out)
{
    if (!(a >= 0 && b >= 0))
        buffer_puts(out, "-");
    else if (a == b)
        buffer_puts(out, "same");
    else if (a == 0)
        buffer_puts(out, "from 0");
    else if (b == 0)
        buffer_puts(out, "to 0");
    else if (b >= 2 * a || a >= 2 * b)
        buffer_printf(out, "%s %s", units_factor(fmax(a / b, b / a)).text, b > a ? "more" : "less");
    else if (fabs(b / a - 1) < 0.005)
        buffer_puts(out, "near same");
    else
        buffer_printf(out, "%s%s", b > a ? "+" : "-", units_percent(fabs(b / a - 1)).text);
}

static void add_cell(struct grid *grid, struct buffer *text)
{
    grid_add(grid, text->length ? text->data : "-");
    buffer_free(text);
}

static void write_title(const char *label, const struct profile *profile, struct terminal *terminal)
{
    struct caveats caveats = caveats_of(profile);
    struct buffer text = {0};

    phrase_title(profile, &text);
    terminal_flush_line(terminal, label, 3, &text);
    for (size_t i = 0; i < caveats.count; i++)
        if (caveats.items[i].kind == CAVEAT_INCOMPLETE)
            terminal_paragraph(terminal, STYLE_PLAIN, "", 3, STYLE_FAINT, caveats.items[i].text);
    caveats_free(&caveats);
}

static void describe_duration(const struct profile *a, const struct profile *b, struct buffer *out)
{
    double a_us = (double)profile_duration_us(a), b_us = (double)profile_duration_us(b);

    if (a_us <= 0 || b_us <= 0)
        return;
    if (fabs(b_us - a_us) <= SAME_SHARE * a_us)
        buffer_printf(out, "B took about as long as A, %s. ", units_us(b_us).text);
    else
        buffer_printf(out, "B took %s %s than A: %s against %s. ", units_us(fabs(b_us - a_us)).text,
                      b_us > a_us ? "longer" : "less", units_us(b_us).text, units_us(a_us).text);
}

/* Written before any times, so that a run that ended early is not mistaken for a faster one. */
static void write_endings(const struct profile *a, const struct profile *b,
                          struct terminal *terminal)
{
    struct ending of_a = ending_of_job(a), of_b = ending_of_job(b);
    struct buffer text = {0};

    if (!ending_is_known(of_a) || !ending_is_known(of_b) ||
        (profile_has_failure(a) == profile_has_failure(b) && !endings_differ(of_a, of_b)))
        return;
    buffer_puts(&text, "The runs ended differently, so they may not have done the same work. A: ");
    phrase_ending(a, &text);
    buffer_puts(&text, ". B: ");
    phrase_ending(b, &text);
    buffer_puts(&text, ".");
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0, STYLE_CRITICAL, text.data);
    buffer_free(&text);
}

static void describe_swaps(const struct profile *a, const struct profile *b, struct buffer *out)
{
    struct table swaps = library_swaps_between(a, b);

    TABLE_FOR_EACH (const struct swap_row, swap, &swaps)
        buffer_printf(out, "The %s library changed, from %s (%s of CPU time) to %s (%s). ",
                      library_kind_title(swap->kind), swap->a_name,
                      units_us((double)swap->a_cpu_us).text, swap->b_name,
                      units_us((double)swap->b_cpu_us).text);
    table_clear(&swaps);
}

/* Without a kind, the largest change in calls of any kind. */
static const struct change_row *largest(const struct table *changes, const char *kind)
{
    TABLE_FOR_EACH (const struct change_row, change, changes)
        if (kind ? text_equal(change->kind, kind) : change_is_of_calls(change))
            return change;
    return NULL;
}

static void describe_calls(const struct change_row *change, struct buffer *out)
{
    buffer_printf(out, "%s: %s (%s%s", change->name, change->cause,
                  change->a_lower_bound ? "at least " : "",
                  units_count((double)change->a_calls).text);
    if (change->a_ns > 0)
        buffer_printf(out, " of %s", units_ns((double)change->a_ns / (double)change->a_calls).text);
    buffer_printf(out, ", then %s%s", change->b_lower_bound ? "at least " : "",
                  units_count((double)change->b_calls).text);
    if (change->b_ns > 0)
        buffer_printf(out, " of %s", units_ns((double)change->b_ns / (double)change->b_calls).text);
    buffer_puts(out, ").");
}

/* The part of the time that changed most, then the calls behind it if it is made of calls. */
static void write_headline(const struct profile *a, const struct profile *b,
                           const struct table *changes, struct terminal *terminal)
{
    const struct change_row *time = largest(changes, "time");
    const struct change_row *calls = largest(changes, NULL);
    const struct change_row *file = largest(changes, "file");
    struct buffer text = {0};

    describe_duration(a, b, &text);
    describe_swaps(a, b, &text);
    if (time) {
        buffer_printf(&text, "The largest change is in %s, ", time->name);
        append_difference(difference_ns(time), &text);
        buffer_puts(&text, " for the average rank. ");
        calls = text_equal(time->name, "file I/O") ? file : NULL;
    } else if (file && !(fabs(difference_ns(file)) < fabs(difference_ns(calls)) / 2)) {
        calls = file;
    }
    if (calls) {
        buffer_puts(&text, time ? "Above all in " : "The largest change is in ");
        describe_calls(calls, &text);
    } else if (!time) {
        buffer_puts(&text, "No call that both measured differs, idle waits aside.");
    }
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0, STYLE_STRONG, text.data);
    terminal_end_line(terminal);
    buffer_free(&text);
}

static void add_count(struct grid *grid, int64_t count, bool lower_bound,
                      const struct terminal *terminal)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s%s", lower_bound ? terminal_at_least(terminal) : "",
                  units_count((double)count).text);
    add_cell(grid, &text);
}

static void add_change(struct grid *grid, const struct change_row *change,
                       const struct terminal *terminal)
{
    struct buffer text = {0};

    grid_add(grid, change->name);
    append_difference(difference_ns(change), &text);
    add_cell(grid, &text);
    if (!change_is_of_calls(change)) {
        grid_add(grid, units_ns((double)change->a_ns).text);
        grid_add(grid, units_ns((double)change->b_ns).text);
        return;
    }
    grid_add(grid, change->cause);
    add_count(grid, change->a_calls, change->a_lower_bound, terminal);
    add_count(grid, change->b_calls, change->b_lower_bound, terminal);
    grid_add(grid, units_ns((double)change->a_ns / (double)change->a_calls).text);
    grid_add(grid, units_ns((double)change->b_ns / (double)change->b_calls).text);
}

/* The largest change, which sets the scale for leaving out small ones. Idle waits are skipped,
 * because they grow with the number of idle threads. */
static const struct change_row *scale_of(const struct table *changes)
{
    TABLE_FOR_EACH (const struct change_row, change, changes)
        if (!text_equal(change->kind, "wait"))
            return change;
    return (const struct change_row *)changes->rows;
}

static void write_changes(const struct table *changes, const char *kind, const char *heading,
                          struct terminal *terminal)
{
    const char *const of_time[] = {heading, "change", "A", "B"};
    const char *const of_calls[] = {heading,   "change", "why",   "calls A",
                                    "calls B", "each A", "each B"};
    const struct change_row *first = largest(changes, kind);
    bool is_time = first && !change_is_of_calls(first);
    struct grid grid = {.columns = is_time ? ARRAY_SIZE(of_time) : ARRAY_SIZE(of_calls),
                        .is_text = {[0] = true, [2] = !is_time}};
    int rows = 0;

    TABLE_FOR_EACH (const struct change_row, change, changes) {
        double least_ns = MINOR_SHARE * fabs(difference_ns(scale_of(changes)));

        if (!text_equal(change->kind, kind) || rows == TOP_ROWS ||
            !(isnan(least_ns) || fabs(difference_ns(change)) >= least_ns))
            continue;
        for (int column = 0; rows == 0 && column < grid.columns; column++)
            grid_add(&grid, is_time ? of_time[column] : of_calls[column]);
        add_change(&grid, change, terminal);
        rows++;
    }
    if (rows) {
        grid_finish(&grid, terminal, "", 0);
        terminal_end_line(terminal);
    }
}

static void write_finding(const char *label, enum style style, const struct finding_row *finding,
                          struct terminal *terminal)
{
    struct buffer text = {0};

    buffer_puts(&text, finding->message ? finding->message : "");
    if (finding->seconds_lost > 0)
        buffer_printf(&text, " (%s)", units_seconds(finding->seconds_lost).text);
    terminal_paragraph(terminal, style, label, INDENT, STYLE_PLAIN, text.data);
    buffer_free(&text);
}

static bool measured_as_much(const struct profile *profile, const struct profile *as)
{
    for (size_t i = 0; i < as->quality.layers.count; i++)
        if (!profile_has_layer(profile, as->quality.layers.items[i]))
            return false;
    return true;
}

/* A finding is gone, or new, only if the other run could have shown it. */
static void write_findings(const struct profile *a, const struct profile *b,
                           struct terminal *terminal)
{
    size_t start = terminal->out->length;

    TABLE_FOR_EACH (const struct finding_row, finding, &a->findings)
        if (finding != findings_verdict(a) && !table_find(&b->findings, finding))
            write_finding(measured_as_much(b, a) ? "gone" : "only in A", STYLE_GOOD, finding,
                          terminal);
    TABLE_FOR_EACH (const struct finding_row, finding, &b->findings) {
        const char *label = measured_as_much(a, b) ? "new" : "only in B";

        if (finding != findings_verdict(b))
            write_finding(table_find(&a->findings, finding) ? "still" : label, STYLE_WARNING,
                          finding, terminal);
    }
    if (terminal->out->length > start)
        terminal_end_line(terminal);
}

static bool misses_file_bytes(const struct profile *profile)
{
    return profile_missed_calls(profile) || profile->quality.hooks.uncounted_io.count > 0;
}

#define COUNTER(member) FIELD_OF(struct totals, counters.member)
static const struct total {
    const char *label;
    struct field_position position;
    bool (*is_too_low)(const struct profile *profile); /* NULL if it never is */
} totals[] = {
    {"user CPU", COUNTER(usage.cpu_user_us), NULL},
    {"system CPU", COUNTER(usage.cpu_system_us), NULL},
    {"largest process", COUNTER(usage.max_rss_bytes), NULL},
    {"read from files", COUNTER(io.file_read_bytes), misses_file_bytes},
    {"written to files", COUNTER(io.file_write_bytes), misses_file_bytes},
    {"TCP sent", COUNTER(net.tcp_tx_bytes), NULL},
    {"TCP received", COUNTER(net.tcp_rx_bytes), NULL},
    {"connects", COUNTER(net.connects), NULL},
    {"accepts", COUNTER(net.accepts), NULL},
    {"retransmits", COUNTER(net.retransmits), NULL},
    {"packets", FIELD_OF(struct totals, packets), NULL},
    {"system calls", COUNTER(calls.syscalls), profile_missed_calls},
};

static void add_total(struct grid *grid, const struct total *total,
                      const struct profile *const runs[2], const struct terminal *terminal)
{
    struct field field = field_at(totals_columns, total->position);
    struct buffer text = {0};
    double values[2];
    bool bounds[2];

    for (int i = 0; i < 2; i++) {
        values[i] = field_number(&field, &runs[i]->totals);
        bounds[i] = values[i] >= 0 && total->is_too_low && total->is_too_low(runs[i]);
    }
    if (!(values[0] > 0 || values[1] > 0))
        return;
    grid_add(grid, total->label);
    if (!bounds[0] && !bounds[1])
        append_ratio(values[0], values[1], &text);
    add_cell(grid, &text);
    for (int i = 0; i < 2; i++) {
        buffer_puts(&text, bounds[i] ? terminal_at_least(terminal) : "");
        field_append_human(&field, &runs[i]->totals, &text);
        add_cell(grid, &text);
    }
}

static void write_totals(const struct profile *a, const struct profile *b,
                         struct terminal *terminal)
{
    struct grid grid = {.columns = 4, .is_text[0] = true};

    grid_add(&grid, "totals");
    grid_add(&grid, "change");
    grid_add(&grid, "A");
    grid_add(&grid, "B");
    for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
        add_total(&grid, &totals[i], (const struct profile *[]){a, b}, terminal);
    grid_finish(&grid, terminal, "", 0);
}

void render_comparison(const struct profile *a, const struct profile *b, struct terminal *terminal)
{
    struct table changes = changes_between(a, b);

    write_title("A", a, terminal);
    write_title("B", b, terminal);
    terminal_end_line(terminal);
    write_endings(a, b, terminal);
    write_headline(a, b, &changes, terminal);
    write_findings(a, b, terminal);
    write_changes(&changes, "time", "time of the average rank", terminal);
    write_changes(&changes, "library", "CPU time by library, all ranks", terminal);
    write_changes(&changes, "file", "files, all ranks", terminal);
    write_changes(&changes, "network", "network, all ranks", terminal);
    write_changes(&changes, "syscall", "syscalls, all ranks", terminal);
    write_changes(&changes, "wait", "idle waits, all threads", terminal);
    write_totals(a, b, terminal);
    if (!measured_as_much(a, b) || !measured_as_much(b, a))
        terminal_paragraph(terminal, STYLE_STRONG, "notes", INDENT, STYLE_PLAIN,
                           "The runs had different layers on. Only what both measured is compared; "
                           "- is not measured.");
    table_clear(&changes);
}
