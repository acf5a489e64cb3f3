/* The pauses between failed uploads, as docs/internals/gather.md states them. */
#include <limits.h>
#include <math.h>

#include "daemon/reporter/backoff.h"
#include "tests/unit/unit.h"

enum {
    NODES = 1000
};

/* That none of so many falls in the lowest or the highest fifth has a chance of 1e-97. */
static void assert_spread(unsigned failures, double retry_after_s, double least_s, double most_s)
{
    double lowest_s = INFINITY, highest_s = 0, fifth_s = (most_s - least_s) / 5;

    for (int node = 0; node < NODES; node++) {
        double pause_s = backoff_pause_s(failures, 30, retry_after_s);

        lowest_s = fmin(lowest_s, pause_s);
        highest_s = fmax(highest_s, pause_s);
    }
    assert_true(least_s <= lowest_s && lowest_s < least_s + fifth_s);
    assert_true(most_s - fifth_s < highest_s && highest_s <= most_s);
}

UNIT_TEST(the_pause_doubles_up_to_its_limit_and_half_of_it_is_random)
{
    assert_spread(0, 0, 0.125, 0.25);
    assert_spread(1, 0, 0.25, 0.5);
    assert_spread(6, 0, 8, 16);
    assert_spread(7, 0, 15, 30);
    assert_spread(UINT_MAX, 0, 15, 30);
}

UNIT_TEST(retry_after_is_added_up_to_ten_minutes)
{
    assert_spread(2, 60, 60.5, 61);
    assert_spread(2, 86400, 600.5, 601);
}

UNIT_TEST(no_setting_makes_it_spin)
{
    assert_true(backoff_pause_s(5, 0, 0) >= 0.125);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pause_doubles_up_to_its_limit_and_half_of_it_is_random),
        cmocka_unit_test(retry_after_is_added_up_to_ten_minutes),
        cmocka_unit_test(no_setting_makes_it_spin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
