#include "lib/import/strace/arguments.h"

#include <sys/stat.h>

#include "lib/profile/value.h"

/* `at` follows the opening quote. Gives the closing one, or the end. */
static const char *string_end(const char *at, const char *end)
{
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

/* A socket's label holds "->", and a device's a second label, so what follows a `>` decides. */
static const char *label_end(const char *at, const char *end)
{
    while ((at = memchr(at, '>', (size_t)(end - at)))) {
        if (at + 1 == end || strchr(",)]} (", at[1]))
            return at;
        at++;
    }
    return end;
}

static const char *argument_end(const char *at, const char *end)
{
    for (int depth = 0; at < end; at++) {
        switch (*at) {
        case '"':
            at = string_end(at + 1, end);
            break;
        case '<':
            if (at + 1 < end && at[1] != '<' && !is_digit(at[1])) /* not a shift */
                at = label_end(at, end);
            break;
        case '(':
        case '[':
        case '{':
            depth++;
            break;
        case ')':
        case ']':
        case '}':
            depth--;
            break;
        case ',':
            if (depth <= 0)
                return at;
            break;
        }
        if (at == end)
            break;
    }
    return end;
}

struct span argument_at(struct span arguments, int index)
{
    for (;; index--) {
        const char *end = argument_end(arguments.at, arguments.end);

        if (index == 0)
            return span_trim((struct span){arguments.at, end});
        arguments.at = end < arguments.end ? end + 1 : end;
    }
}

struct span argument_from_end(struct span arguments, int index)
{
    for (;; index--) {
        const char *comma = memrchr(arguments.at, ',', span_length(arguments));

        if (index == 0)
            return span_trim((struct span){comma ? comma + 1 : arguments.at, arguments.end});
        arguments.end = comma ? comma : arguments.at;
    }
}

static int hex_digit(char c)
{
    return is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool argument_take_number(struct span *text, int64_t *value)
{
    struct span rest = *text;

    if (!span_starts(rest, "0x") && span_take_number(text, value)) /* nearly all are plain */
        return true;

    bool negative = span_take(&rest, "-");
    uint64_t base = span_take(&rest, "0x") ? 16 : 10, number = 0;
    const char *first = rest.at;

    for (; rest.at < rest.end && (uint64_t)hex_digit(*rest.at) < base; rest.at++)
        number = number * base + (uint64_t)hex_digit(*rest.at);
    if (rest.at == first || rest.at - first > 20)
        return false;
    *value = (int64_t)(negative ? -number : number);
    *text = rest;
    return true;
}

int64_t argument_number(struct span text)
{
    int64_t value;

    span_take(&text, "[");
    return argument_take_number(&text, &value) && value >= 0 ? value : NONE;
}

struct span argument_label(struct span text)
{
    if (!span_take(&text, "<"))
        return (struct span){text.end, text.end};

    const char *end = label_end(text.at, text.end);
    return (struct span){end < text.end ? text.at : end, end};
}

bool argument_has_flag(struct span text, const char *name, int64_t bit)
{
    return span_find(text, name) || (or_zero(argument_number(text)) & bit);
}

int argument_file_type(struct span mode)
{
    unsigned bits = 0;

    if (span_take(&mode, "S_IF"))
        return span_starts(mode, "REG")    ? S_IFREG
               : span_starts(mode, "CHR")  ? S_IFCHR
               : span_starts(mode, "IFO")  ? S_IFIFO
               : span_starts(mode, "SOCK") ? S_IFSOCK
                                           : 0;
    for (; !span_empty(mode) && is_digit(*mode.at); mode.at++)
        bits = bits * 8 + (unsigned)(*mode.at - '0');
    return (int)(bits & S_IFMT);
}

/* `text` follows the backslash. */
static char take_escape(struct span *text)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    bool hex = span_take(text, "x");
    int base = hex ? 16 : 8, value = 0, digits = 0;

    for (; digits < (hex ? 2 : 3) && !span_empty(*text) &&
           (unsigned)hex_digit(*text->at) < (unsigned)base;
         digits++)
        value = value * base + hex_digit(*text->at++);
    if (digits > 0 || span_empty(*text))
        return (char)value;

    char letter = *text->at++;
    const char *place = strchr(letters, letter);
    return place ? controls[place - letters] : letter;
}

void argument_unescape(struct span text, struct buffer *out)
{
    char *to = buffer_reserve(out, span_length(text));

    while (!span_empty(text)) {
        char c = span_take(&text, "\\") ? take_escape(&text) : *text.at++;

        if (!c)
            break;
        *to++ = c;
    }
    buffer_set_length(out, (size_t)(to - out->data));
}

bool argument_bytes(struct span text, void *bytes, size_t count)
{
    struct span inside = span_after(text, "\"");

    inside.end = string_end(inside.at, inside.end);
    for (char *to = bytes; count > 0 && !span_empty(inside); count--)
        *to++ = span_take(&inside, "\\") ? take_escape(&inside) : *inside.at++;
    return count == 0 && span_empty(inside);
}

bool argument_string(struct span text, struct buffer *out)
{
    struct span inside = span_after(text, "\"");

    if (span_empty(inside))
        return false;
    inside.end = string_end(inside.at, inside.end);
    argument_unescape(inside, out);
    return true;
}
