#include "cli/watch/display.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/watch/reading_json.h"
#include "lib/profile/trend.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    STEP_WIDTH = 5,
    MIN_NAME_WIDTH = 4,
    TOP_IMPORTANCE = 6,
    STALL_REPEAT_US = 4 * US_PER_S,
};

/* At most four characters: 512, 1.5k, 37M. */
static struct quantity compact(const struct gauge *gauge, double value)
{
    const char *prefix = gauge->bytes ? " KMGTPE" : " kMGTPE";
    bool fine = gauge->kind == GAUGE_CPUS;
    struct quantity result = {"-"};

    for (; value >= 999.5 && prefix[1]; fine = true, prefix++)
        value /= gauge->bytes ? 1024 : 1000;
    if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*f%.*s", fine && value < 9.95, value,
                 *prefix != ' ', prefix);
    return result;
}

static int width_of(const struct gauge *gauge)
{
    if (gauge->of_job)
        return 5;
    return gauge->kind == GAUGE_SHARE || gauge->kind == GAUGE_SPLIT || strlen(gauge->heading) == 1
               ? 3
           : strlen(gauge->heading) > 4 ? 5
                                        : 4;
}

/* With no reading, the heading. */
static void append_gauges(struct buffer *line, const struct display *display,
                          const struct reading *reading)
{
    bool in_job_columns = false;

    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        const struct gauge *gauge = &gauges[i];
        const char *trend = reading ? trend_name(reading->trends[i]) : NULL;
        char cell[40];

        if (gauge->importance < display->least_importance)
            continue;
        bool is_bound =
            reading && gauge_is_lower_bound(gauge, reading) && !isnan(reading->values[i]);
        snprintf(cell, sizeof cell, "%s%s", is_bound ? ">" : "",
                 reading ? compact(gauge, reading->values[i]).text : gauge->heading);
        if (gauge->of_job != in_job_columns)
            buffer_puts(line, in_job_columns ? "|" : " |");
        buffer_printf(line, "%s%*s", gauge->of_job ? "" : " ", width_of(gauge), cell);
        if (gauge->of_job)
            buffer_puts(line, text_equal(trend, "rising")    ? "+"
                              : text_equal(trend, "falling") ? "-"
                                                             : " ");
        in_job_columns = gauge->of_job;
    }
}

static void print_line(struct buffer *line)
{
    while (line->length && line->data[line->length - 1] == ' ')
        buffer_set_length(line, line->length - 1);
    puts(line->data);
    buffer_free(line);
}

static void print_heading(struct display *display, size_t columns)
{
    struct buffer line = {0};

    for (display->least_importance = 1;; display->least_importance++) {
        buffer_set_length(&line, 0);
        buffer_printf(&line, "%-8s %-*s %-*s", "time", STEP_WIDTH, "step", display->name_width,
                      "node");
        append_gauges(&line, display, NULL);
        if (!columns || line.length <= columns || display->least_importance == TOP_IMPORTANCE)
            break;
    }

    int indent = 8 + STEP_WIDTH + display->name_width + 3;
    int first_bar = (int)strcspn(line.data, "|"), bar = (int)(strrchr(line.data, '|') - line.data);
    printf("%*s%-*s", indent, "", first_bar - indent,
           first_bar - indent < (int)strlen("whole node") ? "node" : "whole node");
    printf("%-*s| %% of its time\n", bar - first_bar, "| this job, a second");
    print_line(&line);
    display->headed_at = display->lines;
}

static void print_outliers(const struct reading *reading)
{
    struct buffer line = {0};

    for (const struct outlier *each = reading->outliers;
         each < reading->outliers + reading->outlier_count; each++) {
        const struct gauge *gauge = &gauges[each->gauge];

        buffer_puts(&line, line.length ? ", " : "         stands out: ");
        text_append_printable(&line, each->node, true);
        buffer_printf(&line, " %s %s (median %s)", gauge->heading, compact(gauge, each->value).text,
                      compact(gauge, each->median).text);
    }
    if (line.length)
        print_line(&line);
}

static void print_notices(struct display *display, const struct reading *reading)
{
    if (reading->suspended)
        puts("         Slurm suspended the job for some of this time.");
    if (!reading->stall) {
        display->stall_shown_us = 0;
    } else if (reading->time_us - display->stall_shown_us >= STALL_REPEAT_US) {
        printf("      !! %s\n", reading->stall);
        if (!display->stall_shown_us)
            printf("         %s\n", reading->stall_advice);
        display->stall_shown_us = reading->time_us;
    }
}

static void print_text(struct display *display, const struct reading *reading)
{
    struct buffer line = {0}, name = {0};
    struct winsize window = {0};
    time_t seconds = reading->time_us / US_PER_S;
    struct tm local = {0};

    if (reading->node)
        text_append_printable(&name, reading->node, true);
    else
        buffer_printf(&name, "%zu node%s", reading->nodes, units_plural((double)reading->nodes));
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    if (display->lines == 0 || (int)name.length > display->name_width ||
        (window.ws_row && display->lines - display->headed_at >= window.ws_row - 3)) {
        display->name_width =
            (int)value_max(value_max(display->name_width, MIN_NAME_WIDTH), (int64_t)name.length);
        print_heading(display, window.ws_col);
    }

    localtime_r(&seconds, &local);
    buffer_printf(&line, "%02d:%02d:%02d %-*s %-*s", local.tm_hour, local.tm_min, local.tm_sec,
                  STEP_WIDTH, reading->step, display->name_width, name.data);
    append_gauges(&line, display, reading);
    print_line(&line);
    print_outliers(reading);
    print_notices(display, reading);
    buffer_free(&name);
}

static void print_json(const struct reading *reading)
{
    struct buffer line = {0};

    reading_append_json(reading, &line);
    print_line(&line);
}

void display_reading(struct display *display, const struct reading *reading)
{
    if (display->json)
        print_json(reading);
    else
        print_text(display, reading);
    display->lines++;
    fflush(stdout);
}
