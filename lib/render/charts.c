#include "lib/render/charts.h"

#include <math.h>
#include <sys/param.h>

#include "lib/render/time_shares.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/units.h"

enum {
    LABEL_WIDTH = 10,
    PERCENT_WIDTH = 4,
    WIDEST_BAR = 40,
    PEAK_WIDTH = 18,
};

static int largest_first(const void *a, const void *b)
{
    int64_t of_a = ((const struct time_share *)a)->us, of_b = ((const struct time_share *)b)->us;

    return (of_a < of_b) - (of_a > of_b);
}

static void write_bar(const char *label, int indent, const char *name, double fraction,
                      struct terminal *terminal)
{
    terminal_put_cell(terminal, STYLE_STRONG, label, indent, false);
    terminal_put_cell(terminal, STYLE_PLAIN, name, LABEL_WIDTH, false);
    terminal_put_cell(terminal, STYLE_PLAIN, units_percent(fraction).text, PERCENT_WIDTH, true);
    terminal_pad(terminal, 1);
    terminal_bar(terminal, fraction,
                 MIN(WIDEST_BAR, terminal->width - indent - LABEL_WIDTH - PERCENT_WIDTH - 1));
    terminal_end_line(terminal);
}

void chart_time(const struct profile *profile, double least, const char *label, int indent,
                struct terminal *terminal)
{
    struct time_share shares[TIME_SHARES];
    double other = 0;

    time_shares_of(&profile->totals.time, shares);
    qsort(shares, TIME_SHARES, sizeof *shares, largest_first);
    for (int i = 0; i < TIME_SHARES; i++) {
        if (shares[i].fraction >= least)
            write_bar(i ? "" : label, indent, shares[i].label, shares[i].fraction, terminal);
        else if (shares[i].fraction > 0)
            other += shares[i].fraction;
    }
    if (other >= 0.005)
        write_bar("", indent, "other", other, terminal);
}

/* The sum of one or two of the job's metrics, in slots that line up with any other's. */
static struct series aligned(const struct profile *profile, const char *metric, const char *plus)
{
    const char *const metrics[] = {metric, plus};
    struct series sum = {0};

    TABLE_FOR_EACH (const struct series_row, row, &profile->series) {
        const struct series *slots = &row->slots;

        if (slots->length && !row->node && !row->mount && !known(row->rank))
            series_cover(&sum, slots->start_s,
                         slots->start_s + (slots->length - 1) * slots->width_s, slots->width_s);
    }
    for (size_t i = 0; i < ARRAY_SIZE(metrics) && metrics[i]; i++) {
        const struct series_row *row =
            table_find(&profile->series,
                       &(struct series_row){.scope = "job", .rank = NONE, .metric = metrics[i]});

        if (row)
            series_merge(&sum, &row->slots);
    }
    return sum;
}

static void describe_cpus(double us_per_s, struct buffer *out)
{
    buffer_printf(out, " to %.1f CPUs", us_per_s / US_PER_S);
}

static void describe_rate(double bytes_per_s, struct buffer *out)
{
    buffer_printf(out, " to %s/s", units_bytes(bytes_per_s).text);
}

/* The memory series holds byte-seconds, so dividing by time gives bytes. */
static void describe_level(double bytes, struct buffer *out)
{
    buffer_printf(out, " to %s", units_bytes(bytes).text);
}

/* The job covers only part of its first and last slots. A very short part would give a noisy rate,
 * and is left out. */
static double seconds_covered(const struct job *job, const struct series *series, int first,
                              int count)
{
    double from = (double)series->start_s + (double)first * (double)series->width_s;
    double to = from + (double)count * (double)series->width_s;
    int64_t end_us = known(job->tables_updated_us) ? job->tables_updated_us
                                                   : value_max(job->end_us, job->updated_us);

    if (!known(job->start_us) || !known(end_us))
        return to - from;
    return fmax(fmin(to, (double)end_us / US_PER_S) - fmax(from, (double)job->start_us / US_PER_S),
                (to - from) / 4);
}

static void write_sparks(const struct profile *profile, const char *name,
                         const struct series *series,
                         void (*describe_peak)(double per_s, struct buffer *out),
                         struct terminal *terminal)
{
    int room = MAX(1, terminal->width - 2 - LABEL_WIDTH - PEAK_WIDTH);
    int span = (int)howmany(series->length, room);
    double rates[SERIES_SLOTS] = {0};
    struct buffer scale = {0};
    double peak = 0;

    if (series_total(series) <= 0)
        return;
    for (int i = 0; i < series->length; i++) {
        rates[i / span] += (double)or_zero(series->values[i]) /
                           seconds_covered(&profile->job, series, i - i % span, span);
        peak = fmax(peak, rates[i / span]);
    }
    terminal_pad(terminal, 2);
    terminal_put_cell(terminal, STYLE_PLAIN, name, LABEL_WIDTH, false);
    for (int i = 0; i < howmany(series->length, span); i++)
        terminal_spark(terminal, rates[i] / peak);
    describe_peak(peak, &scale);
    terminal_put(terminal, STYLE_FAINT, scale.data);
    terminal_end_line(terminal);
    buffer_free(&scale);
}

void chart_timeline(const struct profile *profile, struct terminal *terminal)
{
    struct series cpu = aligned(profile, "cpu_us", NULL);
    struct series memory = aligned(profile, "memory_byte_s", NULL);
    struct series network = aligned(profile, "tcp_tx_bytes", NULL);
    struct series files = aligned(profile, "file_read_bytes", "file_write_bytes");

    if (cpu.length < 4)
        return;
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0, STYLE_STRONG, "From start to end");
    write_sparks(profile, "CPU", &cpu, describe_cpus, terminal);
    write_sparks(profile, "memory", &memory, describe_level, terminal);
    write_sparks(profile, "TCP sent", &network, describe_rate, terminal);
    write_sparks(profile, "file I/O", &files, describe_rate, terminal);
    terminal_end_line(terminal);
}
