#include <math.h>

#include "lib/profile/trend.h"
#include "lib/util/clock.h"
#include "tests/unit/profile/samples.h"
#include "tests/unit/unit.h"

UNIT_TEST(a_week_fits_the_same_slots_and_loses_nothing)
{
    const int64_t start_s = 1700000003, week_s = 7 * 24 * 3600;
    struct series series = {0};

    for (int64_t t = start_s; t < start_s + week_s; t += 5)
        series_spread(&series, t * US_PER_S, (t + 5) * US_PER_S, 35);
    assert_int_equal(series_total(&series), 7 * week_s);
    assert_int_equal(series.width_s, 8192);
    assert_int_equal(series.start_s % 8192, 0);
    assert_int_equal(series.values[1], 7 * 8192);
}

UNIT_TEST(an_amount_is_shared_by_overlap)
{
    struct series series = {0};

    series_spread(&series, 10500000, 12250000, 700);
    assert_int_equal(series.start_s, 10);
    assert_memory_equal(series.values, ((int64_t[]){200, 400, 100, 0}), 4 * sizeof(int64_t));
}

UNIT_TEST(size_bins_end_where_darshans_do)
{
    struct histogram sizes = HISTOGRAM_NULL;

    histogram_add_size(&sizes, 100);
    histogram_add_size(&sizes, 101);
    histogram_add_size(&sizes, 1048576);
    histogram_add_size(&sizes, 1073741825);
    assert_memory_equal(sizes.bins, ((int64_t[]){1, 1, 0, 0, 1, 0, 0, 0, 0, 1}),
                        SIZE_BINS * sizeof(int64_t));
}

UNIT_TEST(percentiles_of_a_uniform_spread)
{
    struct histogram histogram = HISTOGRAM_EMPTY;

    assert_int_equal(histogram_percentile(&histogram, 50), NONE);
    for (int64_t value = 1; value <= 10000; value++)
        histogram_add(&histogram, value);
    assert_in_range(histogram_percentile(&histogram, 50), 4999, 5001);
    assert_in_range(histogram_percentile(&histogram, 99), 9899, 9901);
}

static double trend_of(double before, double recent)
{
    double values[45];

    for (int i = 0; i < 45; i++)
        values[i] = i < 5 ? 1e9 : i < 25 ? before : recent;
    return trend_percent(values, 45);
}

UNIT_TEST(trends_compare_the_last_two_windows)
{
    assert_string_equal(trend_name(trend_of(100, 105)), "stable");
    assert_string_equal(trend_name(trend_of(100, 94)), "falling");
    assert_true(trend_of(0, 3) == 100 && trend_of(0, 0) == 0 && trend_of(10, 30) == 200);
    assert_true(isnan(trend_percent((double[39]){0}, 39)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_week_fits_the_same_slots_and_loses_nothing),
        cmocka_unit_test(an_amount_is_shared_by_overlap),
        cmocka_unit_test(size_bins_end_where_darshans_do),
        cmocka_unit_test(percentiles_of_a_uniform_spread),
        cmocka_unit_test(trends_compare_the_last_two_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
