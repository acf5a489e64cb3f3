#include "lib/profile/profile.h"
#include "lib/util/clock.h"
#include "tests/unit/unit.h"

/* From the 21st second on, calls take twice as long, and reading stops. */
static struct profile *profile_of_seconds(int seconds)
{
    struct profile *profile = profile_create();

    for (int second = 0; second < seconds; second++) {
        int64_t time_us = (1024 + second) * US_PER_S;
        int64_t calls = 10 + second;

        series_add(profile_job_series(profile, "syscalls"), time_us, calls);
        series_add(profile_job_series(profile, "syscall_latency_ns"), time_us,
                   calls * (second < 20 ? 100 : 200));
        series_add(profile_job_series(profile, "syscall_gap_ns"), time_us, calls * 50);
        series_add(profile_job_series(profile, "write_bytes"), time_us, 300);
        if (second < 20)
            series_add(profile_job_series(profile, "read_bytes"), time_us, 100);
    }
    profile_finish(profile);
    return profile;
}

UNIT_TEST(trends_compare_means_of_whole_slots)
{
    struct profile *profile = profile_of_seconds(41);
    const struct syscall_totals *totals = &profile->totals.calls;

    assert_float_equal(totals->latency_trend.percent, 100, 1e-6);
    assert_string_equal(totals->latency_trend.direction, "rising");
    assert_string_equal(totals->gap_trend.direction, "stable");
    assert_float_equal(totals->throughput_trend.percent, -25, 1e-6);
    assert_string_equal(totals->throughput_trend.direction, "falling");
    profile_destroy(profile);
}

UNIT_TEST(a_short_job_has_no_trend)
{
    struct profile *profile = profile_of_seconds(40);

    assert_null(profile->totals.calls.latency_trend.direction);
    profile_destroy(profile);
}

UNIT_TEST(what_the_hooks_may_have_missed_is_a_lower_bound)
{
    static const struct {
        int64_t attached_us, lost_events;
        bool lower_bound;
    } cases[] = {{10, 0, false}, {9, 0, true}, {10, 1, true}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct profile *profile = profile_create();
        struct file_row *file = profile_files(profile, &(struct file_row){.path = "/a"});

        profile_links(profile, &(struct link_row){.transport = "cma"})->bytes = 1;
        profile_links(profile, &(struct link_row){.transport = "tcp"})->bytes = 1;
        profile->quality.hooks.hooks_wanted_us = 10;
        profile->quality.hooks.hooks_attached_us = cases[i].attached_us;
        profile->quality.lost_events = cases[i].lost_events;
        profile_finish(profile);
        assert_int_equal(file->row.lower_bound, cases[i].lower_bound);
        TABLE_FOR_EACH (const struct link_row, link, &profile->links)
            assert_int_equal(link->row.lower_bound,
                             cases[i].lower_bound && strcmp(link->transport, "cma") == 0);
        profile_destroy(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trends_compare_means_of_whole_slots),
        cmocka_unit_test(what_the_hooks_may_have_missed_is_a_lower_bound),
        cmocka_unit_test(a_short_job_has_no_trend),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
