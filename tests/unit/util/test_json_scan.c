#include "lib/util/alloc.h"
#include "lib/util/json.h"
#include "tests/unit/unit.h"

static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

#define ONE_OF(array) (array)[below(ARRAY_SIZE(array))]

static void append_space(struct buffer *out)
{
    static const char *const spaces[] = {"", "", "", " ", "\r\n", "\t "};

    buffer_puts(out, ONE_OF(spaces));
}

static void append_string(struct buffer *out)
{
    static const char *const pieces[] = {
        "a",       "]}",      ",:",      "\\\"",           "\\\\",     "\\/",  "\\b\\f\\n\\r\\t",
        "\\u0041", "\\u00e9", "\\u20AC", "\\ud83d\\ude00", "\xc3\xa9", "\xff", "\\ud83dx",
        "\\ude00",
    };

    buffer_puts(out, "\"");
    for (size_t count = below(5); count > 0; count--)
        buffer_puts(out, ONE_OF(pieces));
    buffer_puts(out, "\"");
}

static void append_value(struct buffer *out, int depth)
{
    static const char *const scalars[] = {
        "0",    "7",    "-12",  "9223372036854775807",  "0.5",  "-0.25",
        "1e3",  "2E-2", "1e+2", "12345678901234567.25", "true", "false",
        "null",
    };
    size_t kind = below(depth > 0 ? 5 : 2);
    bool is_object = kind > 2;

    append_space(out);
    if (kind == 0) {
        buffer_puts(out, ONE_OF(scalars));
    } else if (kind == 1) {
        append_string(out);
    } else {
        buffer_puts(out, is_object ? "{" : "[");
        for (size_t i = 0, count = below(4); i < count; i++) {
            buffer_puts(out, i ? "," : "");
            append_space(out);
            if (is_object) {
                append_string(out);
                append_space(out);
                buffer_puts(out, ":");
            }
            append_value(out, depth - 1);
        }
        buffer_puts(out, is_object ? "}" : "]");
    }
    append_space(out);
}

static struct json_object *scan_number(struct json_scanner *scanner)
{
    struct json_scanner as_count = *scanner;
    struct json_slice number = {"0", 1};
    int64_t count;

    json_scan_number(scanner, &number);
    char *text = xstrndup(number.data, number.length);
    struct json_object *tree = json_scan_count(&as_count, &count) ? json_object_new_int64(count)
                               : strpbrk(text, ".eE")
                                   ? json_object_new_double(strtod(text, NULL))
                                   : json_object_new_int64(strtoll(text, NULL, 10));
    free(text);
    return tree;
}

static struct json_object *scan_tree(struct json_scanner *scanner)
{
    const char *next = json_scan_position(scanner);
    int first = next < scanner->end ? *next : '\0';
    struct json_object *tree = NULL;
    struct json_slice text;
    bool flag;

    if (first == '{' && json_scan_object(scanner)) {
        for (tree = json_object_new_object(); json_scan_member(scanner, &text);) {
            char *name = xstrndup(text.data, text.length);

            json_object_object_add(tree, name, scan_tree(scanner));
            free(name);
        }
    } else if (first == '[' && json_scan_array(scanner)) {
        for (tree = json_object_new_array(); json_scan_element(scanner);)
            json_object_array_add(tree, scan_tree(scanner));
    } else if (first == '"' && json_scan_string(scanner, &text)) {
        tree = json_object_new_string_len(text.data, (int)text.length);
    } else if ((first == 't' || first == 'f') && json_scan_bool(scanner, &flag)) {
        tree = json_object_new_boolean(flag);
    } else if (!json_scan_null(scanner)) {
        tree = scan_number(scanner);
    }
    return tree;
}

/* Returns whether the scanner accepts it. json-c accepts more than the standard does. */
static bool compare_with_json_c(const char *data, size_t length)
{
    /* A copy with no NUL after it, so that a sanitizer sees any read past the end. */
    struct json_slice text = {memcpy(xcalloc(length, 1), data, length), length};
    struct json_scanner scanner = json_scan_begin(text), skipper = scanner;
    struct json_object *ours = scan_tree(&scanner), *theirs = NULL;
    struct error error;
    bool accepted = json_scan_end(&scanner, 0, &error) == 0;

    json_scan_skip(&skipper);
    assert_int_equal(json_scan_end(&skipper, 0, &error) == 0, accepted);
    if (accepted && (json_parse(text, &theirs, &error) < 0 || !json_object_equal(ours, theirs)))
        fail_msg("json-c reads this otherwise: %.*s", (int)length, data);
    json_object_put(ours);
    json_object_put(theirs);
    free((char *)text.data);
    return accepted;
}

UNIT_TEST(whatever_is_accepted_means_the_same_to_json_c)
{
    static const char damage[] = "\"\\,:[]{}.e-+ nx\n";

    for (unsigned round = 1; round <= 5000; round++) {
        struct buffer text = {0};

        seed = round;
        buffer_puts(&text, "[");
        append_value(&text, 4);
        buffer_puts(&text, "]");
        assert_true(compare_with_json_c(text.data, text.length));
        assert_false(compare_with_json_c(text.data, below(text.length)));
        text.data[below(text.length)] = ONE_OF(damage);
        compare_with_json_c(text.data, text.length);
        buffer_free(&text);
    }
}

static struct json_scanner scan_text(const char *text)
{
    return json_scan_begin((struct json_slice){text, strlen(text)});
}

UNIT_TEST(what_the_standard_forbids_is_refused)
{
    static const char *const cases[] = {
        "[01]",        "[1.]",
        "[.5]",        "[+1]",
        "[-]",         "[1e]",
        "[0x1]",       "[NaN]",
        "[True]",      "[nul]",
        "[1,]",        "[,1]",
        "[1 2]",       "[1}",
        "{\"a\"}",     "{1:2}",
        "{'a':1}",     "{\"a\":1,}",
        "[\"\t\"]",    "[\"\\x\"]",
        "[\"\\u12\"]", "[\f1]",
        "[/**/ 1]",    "[Infinity]",
        "[[][]]",      "[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]",
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct json_scanner scanner = scan_text(cases[i]);
        struct error error;

        json_scan_skip(&scanner);
        assert_int_equal(json_scan_end(&scanner, 0, &error), -1);
        assert_contains(error.text, "not valid JSON");
    }
}

UNIT_TEST(a_count_never_wraps_or_rounds)
{
    struct json_scanner scanner =
        scan_text("[9223372036854775808, 18446744073709551617, 184467440737095516160, -1, 1.0, 1e2,"
                  " \"1\", [1], 9223372036854775807]");
    struct error error;
    int64_t count = 0;
    int accepted = 0;

    assert_true(json_scan_array(&scanner));
    while (json_scan_element(&scanner))
        accepted += json_scan_count(&scanner, &count);
    assert_int_equal(json_scan_end(&scanner, 0, &error), 0);
    assert_int_equal(accepted, 1);
    assert_int_equal(count, INT64_MAX);
}

UNIT_TEST(any_byte_may_stand_anywhere_in_a_string)
{
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        for (size_t place = 2; place < 22; place++) {
            char text[] = "[\"xxxxxxxxxxxxxxxxxxxxx\"]";

            text[place] = (char)byte;
            assert_int_equal(compare_with_json_c(text, sizeof text - 1),
                             byte >= ' ' && byte != '"' && byte != '\\');
        }
    }
}

UNIT_TEST(leading_zeros_are_counted_and_stay_within_the_room)
{
    enum {
        ROOM = 10
    };
    static const char zeros[] = "0,0,0,0,0,0,0,0,0,0,0,0,0,";

    for (int count = 0; count <= ROOM + 3; count++) {
        char *text = xasprintf("[%.*s70]", 2 * count, zeros);
        struct json_scanner scanner = scan_text(text);
        int64_t counts[ROOM + 1], length;

        memset(counts, 0xff, sizeof counts);
        assert_int_equal(json_scan_counts(&scanner, counts, ROOM, &length), count < ROOM);
        assert_int_equal(counts[ROOM], -1);
        for (int i = 0; i < ROOM; i++)
            assert_int_equal(counts[i], i < count ? 0 : i == count ? 70 : -1);
        if (count < ROOM)
            assert_int_equal(length, count + 1);
        free(text);
    }
}

UNIT_TEST(millionths_are_taken_only_where_they_are_plain)
{
    static const struct {
        const char *text;
        int64_t millionths; /* -1 if it is left alone */
    } cases[] = {
        {"0.0", 0},
        {"0.000001,", 1},
        {"12.5}", 12500000},
        {"999999999999.999999", INT64_C(999999999999999999)},
        {"9999999999999.5", -1},
        {"1.1234567", -1},
        {"1.5e1", -1},
        {"1.5E1", -1},
        {"01.5", -1},
        {"1.", -1},
        {".5", -1},
        {"1", -1},
        {"-1.5", -1},
        {"", -1},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct json_scanner scanner = scan_text(cases[i].text);
        int64_t millionths = -1;
        bool taken = json_scan_if_millionths(&scanner, &millionths);

        assert_int_equal(millionths, cases[i].millionths);
        assert_int_equal(scanner.at - cases[i].text, taken ? strcspn(cases[i].text, ",}") : 0);
    }
}

UNIT_TEST(bytes_are_equal_only_if_every_one_is)
{
    char a[40] = "", b[40] = "";

    for (size_t length = 0; length <= sizeof a; length++) {
        for (size_t place = 0; place < sizeof a; place++) {
            b[place] = 1;
            assert_int_equal(json_bytes_equal(a, b, length), place >= length);
            b[place] = 0;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_is_accepted_means_the_same_to_json_c),
        cmocka_unit_test(what_the_standard_forbids_is_refused),
        cmocka_unit_test(a_count_never_wraps_or_rounds),
        cmocka_unit_test(any_byte_may_stand_anywhere_in_a_string),
        cmocka_unit_test(leading_zeros_are_counted_and_stay_within_the_room),
        cmocka_unit_test(millionths_are_taken_only_where_they_are_plain),
        cmocka_unit_test(bytes_are_equal_only_if_every_one_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
