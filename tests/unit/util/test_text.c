#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

UNIT_TEST(each_output_gets_what_is_safe_for_it)
{
    static const char *const cases[][4] = {
        /* text, UTF-8, terminal, ASCII terminal */
        {"a\\b", "a\\b", "a\\b", "a\\b"},
        {"\xc3\xa9", "\xc3\xa9", "\xc3\xa9", "\\xc3\\xa9"},
        {"\xe9", "\\xe9", "\\xe9", "\\xe9"},
        {"\\xe9", "\\x5cxe9", "\\x5cxe9", "\\x5cxe9"},
        {"\x1b\n", "\x1b\n", "\\x1b\\x0a", "\\x1b\\x0a"},
        {"\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b", "\\xc2\\x9b"},
        {"\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf", "\\xc0\\xaf"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\xf4\\x90\\x80\\x80",
         "\\xf4\\x90\\x80\\x80"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct buffer out[3] = {0};

        text_append_utf8(&out[0], cases[i][0]);
        text_append_printable(&out[1], cases[i][0], false);
        text_append_printable(&out[2], cases[i][0], true);
        for (int k = 0; k < 3; k++) {
            assert_string_equal(out[k].data, cases[i][k + 1]);
            buffer_free(&out[k]);
        }
    }
}

UNIT_TEST(any_bytes_survive_escaping)
{
    static const char alphabet[] = "\\x0aF\xc3\xa9\xff";

    srand48(1);
    for (int round = 0; round < 20000; round++) {
        struct buffer escaped = {0}, restored = {0};
        char text[9] = {0};

        for (int i = 0; i < 8; i++)
            text[i] = alphabet[lrand48() % (sizeof alphabet - 1)];
        text_append_utf8(&escaped, text);
        text_append_unescaped(&restored, escaped.data);
        assert_string_equal(restored.data, text);
        buffer_free(&escaped);
        buffer_free(&restored);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_output_gets_what_is_safe_for_it),
        cmocka_unit_test(any_bytes_survive_escaping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
