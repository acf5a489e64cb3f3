#include <math.h>

#include "lib/util/units.h"
#include "tests/unit/unit.h"

UNIT_TEST(rounding_moves_up_a_unit_rather_than_show_1024)
{
    assert_string_equal(units_bytes(1023).text, "1023 B");
    assert_string_equal(units_bytes((1 << 20) - 1).text, "1 MiB");
    assert_string_equal(units_bytes(9.3 * (1 << 30)).text, "9.3 GiB");
    assert_string_equal(units_seconds(0.9999).text, "1 s");
    assert_string_equal(units_seconds(61).text, "61 s");
    assert_string_equal(units_seconds(9000).text, "2.5 h");
    assert_string_equal(units_count(210000).text, "210,000");
    assert_string_equal(units_count(12345678).text, "12.3M");
}

UNIT_TEST(nearly_none_and_nearly_all_are_not_rounded_away)
{
    assert_string_equal(units_percent(0).text, "0%");
    assert_string_equal(units_percent(0.001).text, "<1%");
    assert_string_equal(units_percent(0.999).text, ">99%");
    assert_string_equal(units_percent(1).text, "100%");
}

UNIT_TEST(the_unknown_is_not_a_number)
{
    assert_string_equal(units_bytes(-1).text, "-");
    assert_string_equal(units_us(-1).text, "-");
    assert_string_equal(units_count(NAN).text, "-");
    assert_string_equal(units_factor(NAN).text, "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_moves_up_a_unit_rather_than_show_1024),
        cmocka_unit_test(nearly_none_and_nearly_all_are_not_rounded_away),
        cmocka_unit_test(the_unknown_is_not_a_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
