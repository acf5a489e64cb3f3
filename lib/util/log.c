#include "lib/util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

static const char *program_name = "dcprof";
static bool with_timestamps;

void log_init(const char *program, bool timestamps)
{
    program_name = program;
    with_timestamps = timestamps;
}

static void append_timestamp(struct buffer *line)
{
    int64_t now_us = clock_wall_us();
    time_t seconds = now_us / US_PER_S;
    struct tm utc;
    char text[32];

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &utc));
    buffer_printf(line, "%s.%03dZ ", text, (int)(now_us % US_PER_S / 1000));
}

void log_line(const char *format, ...)
{
    char message[2048];
    struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (with_timestamps)
        append_timestamp(&line);
    buffer_printf(&line, "%s: ", program_name);
    text_append_printable(&line, message, false);
    fprintf(stderr, "%s\n", line.data);
    buffer_free(&line);
}
