/* A call's arguments, as strace prints them. One that is missing is an empty span. */
#pragma once

#include "lib/import/span.h"
#include "lib/util/buffer.h"

/* Counting from 0. */
struct span argument_at(struct span arguments, int index);
/* Counting back from the last, 0. Only for plain numbers and flags, but it passes over no data. */
struct span argument_from_end(struct span arguments, int index);

/* Decimal or hexadecimal, with a sign. Addresses wrap into negative numbers. */
bool argument_take_number(struct span *text, int64_t *value);
/* The number that the text starts with, after any `[`; NONE if there is none or it is negative. */
int64_t argument_number(struct span text);
/* What -y put between angle brackets at the front of the text; empty if nothing. */
struct span argument_label(struct span text);
/* Whether it names the flag or, under -X raw, is a number with that bit. */
bool argument_has_flag(struct span text, const char *name, int64_t bit);
/* The S_IF type of a mode that is spelt out or in octal; 0 may stand for a directory or a link. */
int argument_file_type(struct span mode);

/* Appends the bytes that escaped text stands for, up to the first NUL. */
void argument_unescape(struct span text, struct buffer *out);
/* Fills `bytes` from the text's first quoted string; false if that has another length. */
bool argument_bytes(struct span text, void *bytes, size_t count);
/* As argument_unescape, for the text's first quoted string; false if it has none. */
bool argument_string(struct span text, struct buffer *out);
