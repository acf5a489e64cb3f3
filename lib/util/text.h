/* Names from jobs are bytes: any encoding, any control character. These calls make them safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* Appends valid UTF-8, for JSON, CSV and HTML. A byte that is not UTF-8 becomes \xNN, and so does a
 * backslash that would read as such an escape; text_append_unescaped gives the bytes back. */
void text_append_utf8(struct buffer *out, const char *text);
void text_append_unescaped(struct buffer *out, const char *text);

/* Appends text for a terminal or a log: as above, with control and direction-changing characters
 * escaped too, and with `ascii` everything beyond ASCII. */
void text_append_printable(struct buffer *out, const char *text, bool ascii);

/* strcmp that accepts NULL, which sorts last, and puts n2 before n10. */
int text_compare(const char *a, const char *b);
bool text_equal(const char *a, const char *b);
/* Whether `word` is one of the words of `list`, which have one space between them. */
bool text_in_list(const char *word, const char *list);

/* Replaces an owned string by a copy of `value`, which may be NULL. */
void text_set(const char **owned, const char *value);
