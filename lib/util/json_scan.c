#include "lib/util/json_scan.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static bool fail_with(struct json_scanner *scanner, const char *fault)
{
    if (!scanner->fault)
        scanner->fault = fault;
    scanner->at = scanner->end;
    return false;
}

static bool fail(struct json_scanner *scanner)
{
    return fail_with(scanner,
                     scanner->at == scanner->end ? "the JSON is cut short" : "not valid JSON");
}

/* The next byte that is not space, or NUL at the end. */
static inline char peek(struct json_scanner *scanner)
{
    if (scanner->at != scanner->end && *scanner->at > ' ')
        return *scanner->at;
    for (; scanner->at < scanner->end; scanner->at++) {
        char next = *scanner->at;

        if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
            return next;
    }
    return '\0';
}

static inline bool take(struct json_scanner *scanner, char wanted)
{
    if (scanner->at == scanner->end || *scanner->at != wanted)
        return false;
    scanner->at++;
    return true;
}

static inline bool require(struct json_scanner *scanner, char wanted)
{
    peek(scanner);
    return take(scanner, wanted) || fail(scanner);
}

static bool require_word(struct json_scanner *scanner, const char *word)
{
    for (; *word; word++)
        if (!take(scanner, *word))
            return fail(scanner);
    return true;
}

static bool skip_other_type(struct json_scanner *scanner)
{
    json_scan_skip(scanner);
    return false;
}

struct json_scanner json_scan_begin(struct json_slice text)
{
    const char *data = text.data ? text.data : "";

    return (struct json_scanner){.at = data, .end = data + text.length};
}

int json_scan_end(struct json_scanner *scanner, int status, struct error *error)
{
    buffer_free(&scanner->unescaped);
    if (json_scan_position(scanner) != scanner->end)
        fail_with(scanner, "more text follows the JSON");
    return status < 0 ? status : json_scan_check(scanner, error);
}

int json_scan_expected(const struct json_scanner *scanner, const char *what, struct error *error)
{
    return json_scan_check(scanner, error) < 0 ? -1 : error_set(error, "expected %s", what);
}

int json_scan_check(const struct json_scanner *scanner, struct error *error)
{
    return scanner->fault ? error_set(error, "%s", scanner->fault) : 0;
}

const char *json_scan_position(struct json_scanner *scanner)
{
    peek(scanner);
    return scanner->at;
}

static bool open_with(struct json_scanner *scanner, char bracket)
{
    if (peek(scanner) != bracket)
        return skip_other_type(scanner);
    if (++scanner->depth > JSON_MAX_DEPTH)
        return fail_with(scanner, "not valid JSON: nesting too deep");
    scanner->at++;
    scanner->just_opened = true;
    return true;
}

static inline bool continues(struct json_scanner *scanner, char closing_bracket)
{
    bool is_first = scanner->just_opened;

    scanner->just_opened = false;
    if (peek(scanner) != closing_bracket)
        return is_first || take(scanner, ',') || fail(scanner);
    scanner->at++;
    scanner->depth--;
    return false;
}

bool json_scan_object(struct json_scanner *scanner)
{
    return open_with(scanner, '{');
}

bool json_scan_array(struct json_scanner *scanner)
{
    return open_with(scanner, '[');
}

bool json_scan_to_name(struct json_scanner *scanner)
{
    return continues(scanner, '}') && (peek(scanner) == '"' || fail(scanner));
}

bool json_scan_name(struct json_scanner *scanner, struct json_slice *name)
{
    return json_scan_string(scanner, name) && require(scanner, ':');
}

bool json_scan_member(struct json_scanner *scanner, struct json_slice *name)
{
    return json_scan_to_name(scanner) && json_scan_name(scanner, name);
}

bool json_scan_element(struct json_scanner *scanner)
{
    return continues(scanner, ']');
}

/* The four digits after \u. */
static uint32_t take_code_unit(struct json_scanner *scanner)
{
    char digits[5] = "";

    for (size_t i = 0; i < sizeof digits - 1; i++) {
        if (scanner->at == scanner->end || !isxdigit((unsigned char)*scanner->at))
            return fail(scanner);
        digits[i] = *scanner->at++;
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

static bool is_among(uint32_t unit, uint32_t surrogates)
{
    return unit >> SURROGATE_BITS == surrogates >> SURROGATE_BITS;
}

static uint32_t take_code_point(struct json_scanner *scanner)
{
    uint32_t unit = take_code_unit(scanner);

    if (!is_among(unit, HIGH_SURROGATES))
        return is_among(unit, LOW_SURROGATES) ? REPLACEMENT_CHARACTER : unit;

    struct json_scanner ahead = *scanner;
    uint32_t low = take(&ahead, '\\') && take(&ahead, 'u') ? take_code_unit(&ahead) : 0;
    if (!is_among(low, LOW_SURROGATES))
        return REPLACEMENT_CHARACTER;
    scanner->at = ahead.at;
    return 0x10000 + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) + (low - LOW_SURROGATES);
}

static void append_utf8(struct buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4];

    for (size_t i = trailing; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (unsigned char)(leads[trailing] | code);
    buffer_append(out, bytes, trailing + 1);
}

/* What follows a backslash. */
static bool take_escape(struct json_scanner *scanner)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

    for (size_t i = 0; letters[i]; i++) {
        if (take(scanner, letters[i])) {
            buffer_append(&scanner->unescaped, &meanings[i], 1);
            return true;
        }
    }
    if (!take(scanner, 'u'))
        return fail(scanner);
    append_utf8(&scanner->unescaped, take_code_point(scanner));
    return !scanner->fault;
}

#define IN_EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Sets the top bit of the lowest byte that is below `limit`. Subtracting wraps such a byte past
 * 0x80, and `~bytes` leaves out those that were there already. The borrow may mark higher bytes
 * wrongly, so only the lowest mark counts. To find a given byte, XOR it to 0 and use limit 1. */
static inline uint64_t mark_byte_below(uint64_t bytes, unsigned limit)
{
    return (bytes - IN_EACH_BYTE(limit)) & ~bytes & IN_EACH_BYTE(0x80);
}

/* The first quote, backslash or control character, looking at eight bytes at a time. */
static inline const char *past_plain_bytes(const char *at, const char *end)
{
    for (uint64_t bytes; end - at >= 8; at += 8) {
        memcpy(&bytes, at, sizeof bytes);
        bytes = le64toh(bytes);

        uint64_t marks = mark_byte_below(bytes ^ IN_EACH_BYTE('"'), 1) |
                         mark_byte_below(bytes ^ IN_EACH_BYTE('\\'), 1) |
                         mark_byte_below(bytes, ' ');
        if (marks)
            return at + __builtin_ctzll(marks) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static inline struct json_slice take_plain_bytes(struct json_scanner *scanner)
{
    const char *start = scanner->at;

    scanner->at = past_plain_bytes(start, scanner->end);
    return (struct json_slice){start, (size_t)(scanner->at - start)};
}

/* Rare, and inlined it would slow every string. */
__attribute__((noinline)) static bool take_escaped_rest(struct json_scanner *scanner,
                                                        struct json_slice *text)
{
    struct buffer *unescaped = &scanner->unescaped;

    buffer_set_length(unescaped, 0);
    buffer_append(unescaped, text->data, text->length);
    while (take(scanner, '\\') && take_escape(scanner)) {
        struct json_slice plain = take_plain_bytes(scanner);

        buffer_append(unescaped, plain.data, plain.length);
    }
    *text = (struct json_slice){unescaped->data, unescaped->length};
    return take(scanner, '"') || fail(scanner);
}

bool json_scan_string(struct json_scanner *scanner, struct json_slice *text)
{
    if (peek(scanner) != '"')
        return skip_other_type(scanner);
    scanner->at++;
    *text = take_plain_bytes(scanner);
    return take(scanner, '"') || take_escaped_rest(scanner, text);
}

static inline bool is_digit(char byte)
{
    return json_digit(byte) <= 9;
}

static bool require_digits(struct json_scanner *scanner)
{
    const char *start = scanner->at, *at = start;

    while (at < scanner->end && is_digit(*at))
        at++;
    scanner->at = at;
    return at > start || fail(scanner);
}

static bool take_number(struct json_scanner *scanner)
{
    take(scanner, '-');
    if ((!take(scanner, '0') && !require_digits(scanner)) ||
        (take(scanner, '.') && !require_digits(scanner)))
        return false;
    if (!take(scanner, 'e') && !take(scanner, 'E'))
        return true;
    if (!take(scanner, '+'))
        take(scanner, '-');
    return require_digits(scanner);
}

bool json_scan_number(struct json_scanner *scanner, struct json_slice *text)
{
    char first = peek(scanner);

    if (first != '-' && !is_digit(first))
        return skip_other_type(scanner);
    text->data = scanner->at;
    bool valid = take_number(scanner);
    text->length = (size_t)(scanner->at - text->data);
    return valid;
}

/* Adds at most `limit` digits to the end of `*value`. Returns how many. */
static inline int append_digits(const char *at, const char *end, int limit, int64_t *value)
{
    int count = 0;

    for (; count < limit && at + count < end && is_digit(at[count]); count++)
        *value = *value * 10 + (at[count] - '0');
    return count;
}

bool json_scan_if_millionths(struct json_scanner *scanner, int64_t *millionths)
{
    static const int64_t scales[] = {1000000, 100000, 10000, 1000, 100, 10, 1};
    const char *at = scanner->at, *end = scanner->end;
    int64_t value = 0;
    int whole = append_digits(at, end, 12, &value);

    if (whole == 0 || (*at == '0' && whole > 1) || at + whole == end || at[whole] != '.')
        return false;
    at += whole + 1;

    int places = append_digits(at, end, 6, &value);
    at += places;
    if (places == 0 || (at < end && (is_digit(*at) || *at == 'e' || *at == 'E')))
        return false;
    *millionths = value * scales[places];
    scanner->at = at;
    return true;
}

bool json_scan_count(struct json_scanner *scanner, int64_t *count)
{
    peek(scanner);
    return json_scan_if_count(scanner, count) || skip_other_type(scanner);
}

/* Most of a histogram's bins are the zeros that it begins with. Returns how many it took. */
static int64_t take_zeros(struct json_scanner *scanner, int64_t *counts, int64_t room)
{
    int64_t taken = 0;

    for (; taken + 4 <= room && json_scan_if_text(scanner, JSON_LITERAL("0,0,0,0,")); taken += 4)
        memset(counts + taken, 0, 4 * sizeof *counts);
    return taken;
}

bool json_scan_counts(struct json_scanner *scanner, int64_t *counts, int64_t room, int64_t *length)
{
    if (!json_scan_array(scanner))
        return false;

    bool more = continues(scanner, ']');
    int64_t taken = more ? take_zeros(scanner, counts, room) : 0;
    for (; more; taken++, more = take(scanner, ',') || continues(scanner, ']'))
        if (taken == room || !(json_scan_if_count(scanner, &counts[taken]) ||
                               json_scan_count(scanner, &counts[taken])))
            return false;
    *length = taken;
    return !scanner->fault;
}

bool json_scan_bool(struct json_scanner *scanner, bool *value)
{
    char first = peek(scanner);

    if (first != 't' && first != 'f')
        return skip_other_type(scanner);
    *value = first == 't';
    return require_word(scanner, *value ? "true" : "false");
}

bool json_scan_null(struct json_scanner *scanner)
{
    return peek(scanner) == 'n' && require_word(scanner, "null");
}

struct json_slice json_scan_skip(struct json_scanner *scanner)
{
    char first = peek(scanner);
    const char *start = scanner->at;
    struct json_slice text;

    if (first == '{' && json_scan_object(scanner))
        while (json_scan_member(scanner, &text))
            json_scan_skip(scanner);
    else if (first == '[' && json_scan_array(scanner))
        while (json_scan_element(scanner))
            json_scan_skip(scanner);
    else if (first == '"')
        json_scan_string(scanner, &text);
    else if (first == '-' || is_digit(first))
        json_scan_number(scanner, &text);
    else
        require_word(scanner, first == 't' ? "true" : first == 'f' ? "false" : "null");
    return (struct json_slice){start, (size_t)(scanner->at - start)};
}

bool json_slice_is(struct json_slice slice, const char *text)
{
    return slice.length == strlen(text) && memcmp(slice.data, text, slice.length) == 0;
}
