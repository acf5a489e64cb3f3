#include "lib/util/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

/* Returns the length of the character at `text`, or 0 if it is not UTF-8. `*decoder` is opened at
 * the first character beyond ASCII, which most names lack. */
static size_t decode_character(iconv_t *decoder, const char *text, uint32_t *code)
{
    char *from = (char *)text, *to = (char *)code;
    size_t left = 0, room = sizeof *code;

    if ((*code = (unsigned char)*text) < 0x80)
        return 1;
    if (!*decoder && (*decoder = iconv_open("WCHAR_T", "UTF-8")) == (iconv_t)-1)
        allocated(NULL); /* the C library has this conversion built in */
    left = strnlen(text, 4);
    iconv(*decoder, &from, &left, &to, &room);
    return room == 0 && *code <= 0x10ffff ? (size_t)(from - text) : 0;
}

static bool is_escape(const char *text)
{
    return text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
           isxdigit((unsigned char)text[3]) && !(text[2] == '0' && text[3] == '0');
}

static bool is_any(uint32_t code)
{
    (void)code;
    return true;
}

static bool is_printable_ascii(uint32_t code)
{
    return code >= ' ' && code < 0x7f;
}

static bool is_printable(uint32_t code)
{
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return is_printable_ascii(code) || (code >= 0xa0 && !reorders);
}

static void append_escaped(struct buffer *out, const char *text, bool (*allowed)(uint32_t code))
{
    const char *pending = text;
    iconv_t decoder = NULL;

    while (*text) {
        uint32_t code;
        size_t length = decode_character(&decoder, text, &code);

        if (length && allowed(code) && !is_escape(text)) {
            text += length;
            continue;
        }
        buffer_append(out, pending, (size_t)(text - pending));
        buffer_printf(out, "\\x%02x", (unsigned char)*text);
        pending = ++text;
    }
    buffer_append(out, pending, (size_t)(text - pending));
    if (decoder)
        iconv_close(decoder);
}

void text_append_utf8(struct buffer *out, const char *text)
{
    append_escaped(out, text, is_any);
}

void text_append_printable(struct buffer *out, const char *text, bool ascii)
{
    append_escaped(out, text, ascii ? is_printable_ascii : is_printable);
}

void text_append_unescaped(struct buffer *out, const char *text)
{
    for (const char *slash; (slash = strchr(text, '\\'));) {
        char byte = '\\';

        buffer_append(out, text, (size_t)(slash - text));
        text = slash + 1;
        if (is_escape(slash)) {
            byte = (char)strtol((char[]){slash[2], slash[3], '\0'}, NULL, 16);
            text = slash + 4;
        }
        buffer_append(out, &byte, 1);
    }
    buffer_puts(out, text);
}

int text_compare(const char *a, const char *b)
{
    return a && b ? strverscmp(a, b) : !a - !b;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_in_list(const char *word, const char *list)
{
    size_t length = strlen(word);

    while (*list) {
        size_t listed = strcspn(list, " ");

        if (listed == length && memcmp(list, word, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

void text_set(const char **owned, const char *value)
{
    char *copy = xstrdup(value);

    free((char *)*owned);
    *owned = copy;
}
