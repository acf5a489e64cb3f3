#include <stdlib.h>

#include "cli/client/times.h"
#include "tests/unit/unit.h"

enum {
    MARCH_1 = 1772323200 - 2 * 3600, /* 2026-03-01T00:00, two hours east of UTC */
    NOW = MARCH_1 + 15 * 3600,
};

UNIT_TEST(points_are_local_or_relative)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"90s", NOW - 90},          {"1.5h", NOW - 5400},
        {"2w", NOW - 14 * 86400},   {"2026-03-01", MARCH_1},
        {"14:30", MARCH_1 + 52200}, {"2026-03-02T00:01:02", MARCH_1 + 86462},
        {"1772323200", 1772323200}, {0},
    };
    double seconds;

    setenv("TZ", "EET-2", true);
    tzset();
    for (size_t i = 0; cases[i].text; i++) {
        assert_true(times_parse_point(cases[i].text, NOW, &seconds));
        assert_int_equal((int64_t)seconds, cases[i].seconds);
    }
}

UNIT_TEST(anything_else_is_refused)
{
    static const char *const texts[] = {"",     "h",     "-2h",        "2 h", "2y",
                                        "nanh", "25:00", "2026-13-01", NULL};
    double seconds;

    for (size_t i = 0; texts[i]; i++)
        if (times_parse_point(texts[i], NOW, &seconds))
            fail_msg("'%s' was taken for a time", texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_are_local_or_relative),
        cmocka_unit_test(anything_else_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
