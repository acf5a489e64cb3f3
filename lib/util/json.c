#include "lib/util/json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

struct cursor {
    const char *at;
    const char *end;
};

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static void skip_space(struct cursor *cursor)
{
    while (cursor->at < cursor->end && is_space(*cursor->at))
        cursor->at++;
}

static bool take(struct cursor *cursor, char wanted)
{
    skip_space(cursor);
    if (cursor->at == cursor->end || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

/* Up to the punctuation that follows the value, or to the end of the text. */
static struct json_slice take_value(struct cursor *cursor)
{
    skip_space(cursor);

    const char *start = cursor->at;
    const char *at = start;
    size_t depth = 0;
    for (bool quoted = false; at < cursor->end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\' && at + 1 < cursor->end;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']' ? depth-- == 0 : depth == 0 && (*at == ',' || *at == ':'))
            break;
    }
    cursor->at = at;
    while (at > start && is_space(at[-1]))
        at--;
    return (struct json_slice){start, (size_t)(at - start)};
}

static int syntax_error(const struct cursor *cursor, struct error *error)
{
    return error_set(error, cursor->at == cursor->end ? "the JSON is cut short" : "not valid JSON");
}

static int visit_value(struct cursor *cursor, const char *name, json_visitor visit, void *context,
                       struct error *error)
{
    struct json_slice value = take_value(cursor);

    if (value.length == 0 || cursor->at == cursor->end)
        return syntax_error(cursor, error);
    return visit(name, value, context, error);
}

static int visit_member(struct cursor *cursor, json_visitor visit, void *context,
                        struct error *error)
{
    struct json_object *name = NULL;
    int status;

    if (json_parse(take_value(cursor), &name, error) < 0 ||
        !json_object_is_type(name, json_type_string) || !take(cursor, ':'))
        status = syntax_error(cursor, error);
    else
        status = visit_value(cursor, json_object_get_string(name), visit, context, error);
    json_object_put(name);
    return status;
}

static int walk(struct json_slice text, bool object, json_visitor visit, void *context,
                struct error *error)
{
    struct cursor cursor = {text.data, text.data + text.length};
    char close = object ? '}' : ']';

    if (!take(&cursor, object ? '{' : '['))
        return error_set(error, "expected a JSON %s", object ? "object" : "array");
    for (bool first = true; !take(&cursor, close); first = false) {
        if (!first && !take(&cursor, ','))
            return syntax_error(&cursor, error);
        if ((object ? visit_member(&cursor, visit, context, error)
                    : visit_value(&cursor, NULL, visit, context, error)) < 0)
            return -1;
    }
    skip_space(&cursor);
    return cursor.at == cursor.end ? 0 : error_set(error, "more text follows the JSON");
}

int json_walk_object(struct json_slice text, json_visitor visit, void *context, struct error *error)
{
    return walk(text, true, visit, context, error);
}

int json_walk_array(struct json_slice text, json_visitor visit, void *context, struct error *error)
{
    return walk(text, false, visit, context, error);
}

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
