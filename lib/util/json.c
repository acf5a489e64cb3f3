#include "lib/util/json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

int json_parse(struct json_slice text, struct json_object **value, struct error *error)
{
    *value = NULL;
    if (text.length >= INT_MAX || (text.length && memchr(text.data, '\0', text.length)))
        return error_set(error, "not valid JSON");

    /* The NUL tells json-c that the text has ended, without which a bare number has not. */
    char *terminated = xstrndup(text.length ? text.data : "", text.length);
    struct json_tokener *tokener = allocated(json_tokener_new_ex(JSON_MAX_DEPTH));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *value = json_tokener_parse_ex(tokener, terminated, (int)text.length + 1);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    free(terminated);

    if (status != json_tokener_success)
        return error_set(error, "not valid JSON: %s", json_tokener_error_desc(status));
    return 0;
}

/* json-c escapes only ASCII's controls, and terminals obey U+0080 to U+009F too. */
static void append_without_controls(struct buffer *out, const char *text, size_t length)
{
    const char *end = text + length;

    for (const char *lead; (lead = memchr(text, 0xc2, (size_t)(end - text))) && lead + 1 < end;) {
        unsigned char code = (unsigned char)lead[1];
        bool is_control = code >= 0x80 && code < 0xa0;

        buffer_append(out, text, (size_t)(lead - text) + (is_control ? 0 : 2));
        if (is_control)
            buffer_printf(out, "\\u%04x", code);
        text = lead + 2;
    }
    buffer_append(out, text, (size_t)(end - text));
}

void json_append(struct buffer *out, struct json_object *value)
{
    size_t length;
    const char *text = json_object_to_json_string_length(
        value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);

    append_without_controls(out, allocated((char *)text), length);
    json_object_put(value);
}

static bool is_plain_ascii(const char *text, size_t length)
{
    for (const unsigned char *at = (const unsigned char *)text; length > 0; at++, length--)
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            return false;
    return true;
}

void json_append_text(struct buffer *out, const char *text)
{
    size_t length = strlen(text);

    if (!is_plain_ascii(text, length)) {
        json_append(out, json_from_text(text));
        return;
    }
    buffer_append(out, "\"", 1);
    buffer_append(out, text, length);
    buffer_append(out, "\"", 1);
}

struct json_object *json_from_text(const char *text)
{
    struct buffer utf8 = {0};

    if (!text)
        return NULL;
    text_append_utf8(&utf8, text);
    struct json_object *string = json_object_new_string_len(utf8.data, (int)utf8.length);
    buffer_free(&utf8);
    return allocated(string);
}

char *json_to_text(struct json_object *string)
{
    struct buffer text = {0};

    if (!string)
        return NULL;
    text_append_unescaped(&text, json_object_get_string(string));
    return buffer_take(&text);
}
