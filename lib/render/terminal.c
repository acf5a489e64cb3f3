#include "lib/render/terminal.h"

#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

enum {
    PIPE_WIDTH = 100,
    LEAST_WIDTH = 30,
    WIDEST_PROSE = 120,
};

static const char *const style_codes[] = {
    [STYLE_STRONG] = "1",     [STYLE_FAINT] = "2",       [STYLE_GOOD] = "1;32",
    [STYLE_WARNING] = "1;33", [STYLE_CRITICAL] = "1;31", [STYLE_BAR] = "36",
};

struct terminal terminal_for(int fd, struct buffer *out)
{
    const char *columns = getenv("COLUMNS");
    const char *no_color = getenv("NO_COLOR");
    struct winsize size;
    int64_t width = 0;

    if (!columns || !parse_int(columns, 1, 10000, &width))
        width = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    return (struct terminal){
        .out = out,
        .width = width ? (int)MAX(width, LEAST_WIDTH) : PIPE_WIDTH,
        .width_is_firm = width > 0,
        .color = isatty(fd) && !(no_color && *no_color) && !text_equal(getenv("TERM"), "dumb"),
        .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
    };
}

static char *made_safe(const struct terminal *terminal, const char *text)
{
    struct buffer safe = {0};

    text_append_printable(&safe, text, !terminal->unicode);
    return buffer_take(&safe);
}

/* Steps over one character of safe text, and returns its width. */
static int step(const char **text)
{
    mbstate_t state = {0};
    wchar_t character;
    size_t length = mbrtowc(&character, *text, strnlen(*text, 4), &state);

    if (length == 0 || length > 4) {
        ++*text;
        return 1;
    }
    *text += length;
    return wcwidth(character) < 0 ? 1 : wcwidth(character);
}

static int width_of(const char *safe)
{
    int width = 0;

    while (*safe)
        width += step(&safe);
    return width;
}

/* The end of the longest start of safe text that fits; `*columns` is left with what is spare. */
static const char *end_within(const char *safe, int *columns)
{
    for (const char *next = safe; *safe; safe = next) {
        int width = step(&next);

        if (width > *columns)
            break;
        *columns -= width;
    }
    return safe;
}

static void put_safe(struct terminal *terminal, enum style style, const char *safe, size_t length)
{
    bool styled = terminal->color && style != STYLE_PLAIN && length > 0;

    if (styled)
        buffer_printf(terminal->out, "\033[%sm", style_codes[style]);
    buffer_append(terminal->out, safe, length);
    if (styled)
        buffer_puts(terminal->out, "\033[0m");
}

int terminal_text_width(const struct terminal *terminal, const char *text)
{
    char *safe = made_safe(terminal, text);
    int width = width_of(safe);

    free(safe);
    return width;
}

void terminal_put(struct terminal *terminal, enum style style, const char *text)
{
    char *safe = made_safe(terminal, text);

    put_safe(terminal, style, safe, strlen(safe));
    free(safe);
}

void terminal_pad(struct terminal *terminal, int columns)
{
    buffer_printf(terminal->out, "%*s", MAX(columns, 0), "");
}

/* The end of a path is more useful than its start, so it gets two thirds of the room. */
static void put_shortened(struct terminal *terminal, enum style style, const char *safe,
                          int columns)
{
    const char *dots = terminal->unicode ? "\u2026" : columns > 3 ? "..." : "~";
    int room = columns - width_of(dots);
    int spare = room / 3;
    const char *tail = end_within(safe, &spare);
    int tail_room = room - room / 3 + spare;
    int tail_width = width_of(tail);

    put_safe(terminal, style, safe, (size_t)(tail - safe));
    put_safe(terminal, STYLE_FAINT, dots, strlen(dots));
    while (*tail && tail_width > tail_room)
        tail_width -= step(&tail);
    put_safe(terminal, style, tail, strlen(tail));
    terminal_pad(terminal, tail_room - tail_width);
}

void terminal_put_cell(struct terminal *terminal, enum style style, const char *text, int columns,
                       bool right)
{
    char *safe = made_safe(terminal, text);
    int spare = columns - width_of(safe);

    if (spare < 0) {
        put_shortened(terminal, style, safe, columns);
    } else {
        terminal_pad(terminal, right ? spare : 0);
        put_safe(terminal, style, safe, strlen(safe));
        terminal_pad(terminal, right ? 0 : spare);
    }
    free(safe);
}

void terminal_end_line(struct terminal *terminal)
{
    struct buffer *out = terminal->out;

    while (out->length && out->data[out->length - 1] == ' ')
        buffer_set_length(out, out->length - 1);
    buffer_puts(out, "\n");
}

/* A number stays with its unit. */
static const char *line_end(const char *safe, int columns)
{
    const char *limit = end_within(safe, &columns);

    for (const char *end = limit; *limit && end > safe; end--)
        if (*end == ' ' && !(end[-1] >= '0' && end[-1] <= '9'))
            return end;
    return limit;
}

void terminal_paragraph(struct terminal *terminal, enum style label_style, const char *label,
                        int indent, enum style style, const char *text)
{
    char *safe = made_safe(terminal, text);
    const char *rest = safe;
    int used = terminal_text_width(terminal, label);

    terminal_put(terminal, label_style, label);
    do {
        const char *end = line_end(rest, MIN(terminal->width, WIDEST_PROSE) - MAX(indent, used));

        terminal_pad(terminal, indent - used);
        put_safe(terminal, style, rest, (size_t)(end - rest));
        terminal_end_line(terminal);
        rest = end + strspn(end, " ");
        used = 0;
    } while (*rest);
    free(safe);
}

void terminal_flush_line(struct terminal *terminal, const char *label, int indent,
                         struct buffer *text)
{
    if (text->length)
        terminal_paragraph(terminal, STYLE_STRONG, label, indent, STYLE_PLAIN, text->data);
    buffer_free(text);
}

void terminal_bar(struct terminal *terminal, double fraction, int columns)
{
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d", "\u258c",
                                          "\u258b", "\u258a", "\u2589", "\u2588"};
    int left = (int)round(fmin(fmax(fraction, 0), 1) * columns * 8);
    struct buffer bar = {0};
    int drawn = 0;

    for (; left >= (terminal->unicode ? 1 : 4); left -= 8, drawn++)
        buffer_puts(&bar, terminal->unicode ? eighths[MIN(left, 8)] : "#");
    put_safe(terminal, STYLE_BAR, bar.data ? bar.data : "", bar.length);
    terminal_pad(terminal, columns - drawn);
    buffer_free(&bar);
}

static void put_level(struct terminal *terminal, const char *const *levels, int count,
                      double fraction)
{
    const char *level = fraction > 0 ? levels[(int)ceil(fmin(fraction, 1) * count) - 1] : " ";

    put_safe(terminal, STYLE_BAR, level, strlen(level));
}

static const char *const ascii_levels[] = {".", ":", "+", "#"};

void terminal_shade(struct terminal *terminal, double fraction)
{
    static const char *const shades[] = {"\u2591", "\u2592", "\u2593", "\u2588"};

    put_level(terminal, terminal->unicode ? shades : ascii_levels, 4, fraction);
}

void terminal_spark(struct terminal *terminal, double fraction)
{
    static const char *const heights[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                          "\u2585", "\u2586", "\u2587", "\u2588"};

    if (terminal->unicode)
        put_level(terminal, heights, ARRAY_SIZE(heights), fraction);
    else
        put_level(terminal, ascii_levels, ARRAY_SIZE(ascii_levels), fraction);
}
