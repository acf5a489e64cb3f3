/* What json-c lacks: walking a large document a piece at a time, because a parsed tree takes 14
 * times its text; and strings that carry any bytes (text.h). */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

enum {
    JSON_MAX_DEPTH = 16
};

/* The text of one value, not NUL-terminated. */
struct json_slice {
    const char *data;
    size_t length;
};

/* `name` is NULL in an array. Returning -1 stops the walk. */
typedef int (*json_visitor)(const char *name, struct json_slice value, void *context,
                            struct error *error);

/* These check only the outer punctuation: a value is known to be valid once it is parsed. */
int json_walk_object(struct json_slice text, json_visitor visit, void *context,
                     struct error *error);
int json_walk_array(struct json_slice text, json_visitor visit, void *context, struct error *error);

/* Parses strictly. JSON's null gives a NULL value, as everywhere in json-c. */
int json_parse(struct json_slice text, struct json_object **value, struct error *error);
/* Appends the value's compact text and releases it. */
void json_append(struct buffer *out, struct json_object *value);

/* Any bytes as a string, and back to a copy for the caller to free. NULL is null. */
struct json_object *json_from_text(const char *text);
char *json_to_text(struct json_object *string);
