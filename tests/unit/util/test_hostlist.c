#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/hostlist.h"
#include "tests/unit/unit.h"

UNIT_TEST(lists_expand_as_scontrol_shows_them)
{
    static const char *const cases[][2] = {
        {"n1", "n1 "},
        {"n[8-10],login", "n8 n9 n10 login "},
        {"n[08-09,011]-ib", "n08-ib n09-ib n011-ib "},
        {"r[1-2]n[3,5]", "r1n3 r1n5 r2n3 r2n5 "},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct hostlist list;
        struct buffer names = {0};

        assert_int_equal(hostlist_expand(cases[i][0], &list, &(struct error){0}), 0);
        for (size_t n = 0; n < list.count; n++)
            buffer_printf(&names, "%s ", list.names[n]);
        assert_string_equal(names.data, cases[i][1]);
        buffer_free(&names);
        hostlist_free(&list);
    }
}

UNIT_TEST(bad_lists_are_refused)
{
    static const char *const cases[][2] = {
        {"", "empty"},           {"a,,b", "empty"},
        {"n[1-2", "not closed"}, {"n[2-1]", "range"},
        {"n[]", "range"},        {"n[1-]", "range"},
        {"a/b", "character"},    {"n[0-999999999]", "too many"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct hostlist list;
        struct error error;

        assert_int_equal(hostlist_expand(cases[i][0], &list, &error), -1);
        assert_contains(error.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_as_scontrol_shows_them),
        cmocka_unit_test(bad_lists_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
