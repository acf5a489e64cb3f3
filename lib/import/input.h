/* A file or a pipe as a stream of bytes or lines, in bounded memory. gzip, a byte order mark and
 * UTF-16 are undone here, so no parser meets them. */
#pragma once

#include "lib/import/progress_bar.h"
#include "lib/import/span.h"
#include "lib/util/error.h"

enum {
    INPUT_MAX_LINE_BYTES = 64 << 20
};

struct input;

struct line {
    struct span text; /* without its line ending */
    int64_t number;
    bool cut; /* it had no line ending: its writer may have been stopped */
};

/* "-" is standard input. `progress` may be NULL. */
struct input *input_open(const char *path, struct progress_bar *progress, struct error *error);
void input_close(struct input *input);

/* The unread bytes: at least `wanted`, unless the input ends first. They, like a line, are valid
 * until the next call. */
struct span input_peek(struct input *input, size_t wanted);
void input_skip(struct input *input, size_t length);
/* False at the end. */
bool input_line(struct input *input, struct line *line);
/* Takes the first line of some bytes, as input_line would. */
bool input_split_line(struct span *bytes, struct line *line);

/* A failure looks like the end of the input, so call this there. */
int input_check(const struct input *input, struct error *error);

/* Drops colour codes and makes no-break spaces plain, as text copied from a terminal or a web page
 * needs, and returns the new length. input_line does this itself. */
size_t input_strip_markup(char *text, size_t length);
