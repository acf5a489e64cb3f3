/* Two ranks on one node, with a tick every 5 s. */
#include "daemon/collector/progress_meter.h"
#include "lib/util/clock.h"
#include "tests/unit/unit.h"

#define START_US (1800000000 * US_PER_S)
#define TICK_US (5 * US_PER_S)
#define COMPUTES ((struct time_split){.compute_us = TICK_US})
#define IN_MPI ((struct time_split){.mpi_us = TICK_US})
#define ASLEEP ((struct time_split){.sleep_us = TICK_US})
#define COMPUTES_THEN_WAITS(us) ((struct time_split){.compute_us = (us), .mpi_us = TICK_US - (us)})

static struct step step;
static struct rank ranks[2];
static struct profile *part;
static struct progress_meter *meter;

static int set_up(void **state)
{
    (void)state;
    step = (struct step){.start_us = START_US, .tick_us = START_US, .profile = profile_create()};
    for (int i = 0; i < 2; i++) {
        ranks[i] = (struct rank){.key.number = i, .launch_size = 2};
        HASH_ADD(hh, step.ranks, key, sizeof ranks[i].key, &ranks[i]);
    }
    part = profile_create();
    meter = progress_meter_create(&step, TICK_US);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    progress_meter_destroy(meter);
    HASH_CLEAR(hh, step.ranks);
    profile_destroy(step.profile);
    profile_destroy(part);
    return 0;
}

/* Returns the seconds for which the step is then said to have been idle, or -1. */
static int64_t ticks(int count, struct time_split first, struct time_split second)
{
    const struct time_split gains[] = {first, second};

    for (int tick = 0; tick < count; tick++) {
        step.tick_us += TICK_US;
        for (int i = 0; i < 2; i++) {
            record_merge(time_split_columns, &ranks[i].time, &gains[i]);
            record_merge(time_split_columns, &part->totals.time, &gains[i]);
            value_add(&part->totals.counters.usage.cpu_user_us,
                      gains[i].compute_us + gains[i].mpi_us);
        }
        progress_meter_update(meter, &step, part);
    }

    int64_t idle_us = progress_idle_us(&part->progress, part->job.end_us);
    return known(idle_us) ? idle_us / US_PER_S : NONE;
}

static void end_at_next_tick(int exit_code)
{
    part->job.end_us = step.tick_us + TICK_US;
    part->job.exit_code = exit_code;
}

static void copy_between_ranks(void)
{
    value_add(&profile_links(step.profile, &(struct link_row){.transport = "cma"})->bytes, 1 << 20);
}

UNIT_TEST(a_deadlock_after_ten_hours_is_dated_to_the_second)
{
    assert_int_equal(ticks(7200, COMPUTES, COMPUTES), 0);
    ticks(1, COMPUTES_THEN_WAITS(3 * US_PER_S), COMPUTES_THEN_WAITS(US_PER_S));
    assert_int_equal(ticks(1, IN_MPI, IN_MPI), 5);
    assert_int_equal(ticks(1, IN_MPI, IN_MPI), 12);
    assert_int_equal(part->progress.last_us, START_US + 36003 * US_PER_S);
    assert_int_equal(part->progress.ranks_in_mpi, 2);
    assert_int_equal(ticks(1, IN_MPI, COMPUTES), 0);
}

UNIT_TEST(a_stray_sample_does_not_end_a_deadlock_but_steady_work_does)
{
    ticks(1, COMPUTES, COMPUTES);
    for (int64_t minutes = 1; minutes <= 10; minutes++) {
        ticks(11, IN_MPI, IN_MPI);
        assert_int_equal(ticks(1, COMPUTES_THEN_WAITS(170000), IN_MPI), 60 * minutes);
    }
    assert_int_equal(ticks(2, COMPUTES_THEN_WAITS(170000), IN_MPI), 0);
}

UNIT_TEST(a_deadlock_needs_no_work_before_it)
{
    assert_int_equal(ticks(3, IN_MPI, IN_MPI), 15);
}

UNIT_TEST(a_job_that_only_ever_sleeps_has_not_stalled)
{
    assert_int_equal(ticks(10, ASLEEP, ASLEEP), NONE);
}

UNIT_TEST(the_rank_outside_mpi_is_named)
{
    ticks(1, COMPUTES, COMPUTES);
    assert_int_equal(ticks(3, IN_MPI, (struct time_split){.file_io_us = TICK_US}), 15);
    assert_int_equal(part->progress.ranks_in_mpi, 1);
    assert_int_equal(part->progress.blocked_rank, 1);
    assert_string_equal(part->progress.blocked_in, "file_io");
}

UNIT_TEST(copies_that_are_seen_now_and_then_are_work)
{
    for (int i = 0; i < 5; i++) {
        copy_between_ranks();
        assert_int_equal(ticks(4, IN_MPI, IN_MPI), 0);
    }
    assert_int_equal(ticks(1, IN_MPI, IN_MPI), 20);
}

UNIT_TEST(traffic_on_the_fabric_is_work)
{
    struct device_row *port = profile_devices(part, &(struct device_row){.kind = "infiniband"});

    step.request.node_count = 2;
    for (int i = 0; i < 10; i++) {
        value_add(&port->out_bytes, 1 << 20);
        assert_int_equal(ticks(1, IN_MPI, IN_MPI), 0);
    }
    assert_int_equal(ticks(4, IN_MPI, IN_MPI), 20);
}

UNIT_TEST(no_stall_includes_suspension)
{
    const struct time_split stopped = {0};

    ticks(1, COMPUTES, COMPUTES);
    for (int i = 0; i < 10; i++) {
        value_add(&part->job.suspended_us, TICK_US);
        assert_int_equal(ticks(1, stopped, stopped), 0);
    }
    assert_int_equal(ticks(3, IN_MPI, IN_MPI), 15);
}

UNIT_TEST(being_killed_is_no_work)
{
    ticks(1, COMPUTES, COMPUTES);
    ticks(6, IN_MPI, IN_MPI);
    ticks(1, COMPUTES_THEN_WAITS(400000), COMPUTES_THEN_WAITS(400000));
    end_at_next_tick(143);
    assert_int_equal(ticks(1, ASLEEP, ASLEEP), 40);
    assert_int_equal(part->progress.ranks_in_mpi, 2);
}

UNIT_TEST(a_job_that_went_on_before_it_was_killed_did_not_hang)
{
    ticks(1, COMPUTES, COMPUTES);
    ticks(6, IN_MPI, IN_MPI);
    end_at_next_tick(143);
    assert_int_equal(ticks(1, COMPUTES, COMPUTES), 0);
}

UNIT_TEST(nor_did_one_that_ended_well)
{
    ticks(1, COMPUTES, COMPUTES);
    ticks(6, IN_MPI, IN_MPI);
    end_at_next_tick(0);
    assert_int_equal(ticks(1, IN_MPI, IN_MPI), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_deadlock_after_ten_hours_is_dated_to_the_second),
        TEST(a_stray_sample_does_not_end_a_deadlock_but_steady_work_does),
        TEST(a_deadlock_needs_no_work_before_it),
        TEST(a_job_that_only_ever_sleeps_has_not_stalled),
        TEST(the_rank_outside_mpi_is_named),
        TEST(copies_that_are_seen_now_and_then_are_work),
        TEST(traffic_on_the_fabric_is_work),
        TEST(no_stall_includes_suspension),
        TEST(being_killed_is_no_work),
        TEST(a_job_that_went_on_before_it_was_killed_did_not_hang),
        TEST(nor_did_one_that_ended_well),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
