/* Small documents as json-c trees, whose strings carry any bytes (text.h). A tree takes 14 times
 * its text, so large documents are scanned (json_scan.h) and written directly. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#include "lib/util/json_scan.h"

/* Parses strictly. JSON's null gives a NULL value, as everywhere in json-c. */
int json_parse(struct json_slice text, struct json_object **value, struct error *error);
/* Appends the value's compact text and releases it. */
void json_append(struct buffer *out, struct json_object *value);
/* Appends any bytes as a string. */
void json_append_text(struct buffer *out, const char *text);

/* Any bytes as a string, and back to a copy for the caller to free. NULL is null. */
struct json_object *json_from_text(const char *text);
char *json_to_text(struct json_object *string);
