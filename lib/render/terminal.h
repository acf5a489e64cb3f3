/* Text for a terminal, or for a pipe. Whatever is given as text may be a user's: it is made safe
 * here, and measured in screen columns. */
#pragma once

#include <stdbool.h>

#include "lib/util/buffer.h"

struct terminal {
    struct buffer *out;
    int width;
    bool width_is_firm; /* false in a pipe, where a full table may be as wide as it needs */
    bool color;
    bool unicode;
};

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_CRITICAL,
    STYLE_BAR,
};

/* Suits the descriptor (-1 for a file), the locale, COLUMNS, TERM and NO_COLOR. */
struct terminal terminal_for(int fd, struct buffer *out);

/* The sign before a lower bound. */
static inline const char *terminal_at_least(const struct terminal *terminal)
{
    return terminal->unicode ? "\u2265" : ">=";
}

int terminal_text_width(const struct terminal *terminal, const char *text);
void terminal_put(struct terminal *terminal, enum style style, const char *text);
void terminal_pad(struct terminal *terminal, int columns);
/* Exactly `columns` wide: padded, on the left if `right`, or with its middle cut out. */
void terminal_put_cell(struct terminal *terminal, enum style style, const char *text, int columns,
                       bool right);
/* Ends the line, without trailing spaces. */
void terminal_end_line(struct terminal *terminal);

/* The label, then from column `indent` the text, wrapped. */
void terminal_paragraph(struct terminal *terminal, enum style label_style, const char *label,
                        int indent, enum style style, const char *text);
/* A plain paragraph, which is left out if it is empty. Empties the buffer. */
void terminal_flush_line(struct terminal *terminal, const char *label, int indent,
                         struct buffer *text);

/* Exactly `columns` wide, and filled for `fraction` of that. */
void terminal_bar(struct terminal *terminal, double fraction, int columns);
/* One character, denser or taller as `fraction` nears 1; only 0 is blank. */
void terminal_shade(struct terminal *terminal, double fraction);
void terminal_spark(struct terminal *terminal, double fraction);
