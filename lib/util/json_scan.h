/* Reads JSON in one pass, strictly (RFC 8259), and builds no tree. json-c is ten times slower,
 * which decides how large a job one server can take.
 *
 * Each json_scan_TYPE call consumes one value, whatever it is, and says whether it had that type.
 * The first syntax error is kept in `fault`, and makes every later call return false:
 *
 *     if (json_scan_array(&scanner))
 *         while (json_scan_element(&scanner))
 *             json_scan_skip(&scanner);
 *     return json_scan_end(&scanner, 0, error);
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

enum {
    JSON_MAX_DEPTH = 16
};

/* Some bytes, not NUL-terminated. */
struct json_slice {
    const char *data;
    size_t length;
};

struct json_scanner {
    const char *at, *end;
    const char *fault;
    int depth;
    bool just_opened;        /* an object or array, so no comma comes next */
    struct buffer unescaped; /* the last string that had escapes */
};

struct json_scanner json_scan_begin(struct json_slice text);
/* Frees the scanner. Passes on the caller's own failure in `status`; without one, fails after a
 * fault or if more than space is left. */
int json_scan_end(struct json_scanner *scanner, int status, struct error *error);
/* Fails with "expected WHAT", or with the fault that explains why the value was something else. */
int json_scan_expected(const struct json_scanner *scanner, const char *what, struct error *error);
/* Fails with the fault, if there has been one. */
int json_scan_check(const struct json_scanner *scanner, struct error *error);
/* Where the next value begins. */
const char *json_scan_position(struct json_scanner *scanner);

/* These two only open the value; the two after them each lead to its next value, or close it. */
bool json_scan_object(struct json_scanner *scanner);
bool json_scan_array(struct json_scanner *scanner);
bool json_scan_member(struct json_scanner *scanner, struct json_slice *name);
bool json_scan_element(struct json_scanner *scanner);

/* The bytes last until the next string or name is read. They need not be UTF-8. */
bool json_scan_string(struct json_scanner *scanner, struct json_slice *text);
bool json_scan_number(struct json_scanner *scanner, struct json_slice *text);
/* Digits alone, up to INT64_MAX. */
bool json_scan_count(struct json_scanner *scanner, int64_t *count);
bool json_scan_bool(struct json_scanner *scanner, bool *value);
/* Unlike the others, it leaves a value of another type in place. */
bool json_scan_null(struct json_scanner *scanner);
/* Returns the value's text. */
struct json_slice json_scan_skip(struct json_scanner *scanner);

bool json_slice_is(struct json_slice slice, const char *text);
