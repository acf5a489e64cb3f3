/* Opening a source, and telling the user what was wrong with it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/import/format.h"

struct input *source_open(struct source *source, struct import_run *run, struct error *error)
{
    struct input *input = source->held ?: input_open(source->path, &run->progress, error);

    source->held = NULL;
    if (!input)
        error_prefix(error, "%s", source->name);
    return input;
}

int source_close(const struct source *source, struct input *input, struct error *error)
{
    int status = input_check(input, error);

    input_close(input);
    return status < 0 ? error_prefix(error, "%s", source->name) : 0;
}

void source_warn(const struct source *source, struct import_run *run, const char *format, ...)
{
    char message[512];
    va_list arguments;

    if (!run->options->warn)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    progress_bar_hide(&run->progress);
    run->options->warn("%s: %s", source->name, message);
}

void skipped_add(struct skipped_lines *skipped, int64_t number, struct span text)
{
    if (skipped->count++ > 0 && skipped->first_number < number)
        return;
    skipped->first_number = number;
    snprintf(skipped->first, sizeof skipped->first, "%.*s",
             (int)MIN(span_length(text), sizeof skipped->first), text.at);
}

void skipped_warn(const struct skipped_lines *skipped, const struct source *source,
                  struct import_run *run)
{
    if (skipped->count > 0)
        source_warn(
            source, run,
            "skipped %" PRId64 " line%s that could not be read; the first is line %" PRId64 ": %s",
            skipped->count, skipped->count == 1 ? "" : "s", skipped->first_number, skipped->first);
}
