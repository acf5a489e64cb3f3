/* How threads and processes are weighed, on a step whose clock and thread reports are made up. */
#include "tests/unit/unit.h"

#include <malloc.h>
#include <unistd.h>

#include "daemon/collector/time/accounting.h"
#include "lib/util/clock.h"
#include "lib/util/cpu_list.h"

#define MS(milliseconds) ((milliseconds)*INT64_C(1000000))

enum {
    INTERVAL_US = 5 * US_PER_S
};

static struct step step;
static struct rank rank;
static struct process parent, child;

static void start_process(struct process *process, uint64_t id)
{
    *process = (struct process){.id = id, .start_us = step.tick_us, .end_us = NONE, .rank = &rank};
    record_init(time_split_columns, &process->time);
    record_init(sleep_causes_columns, &process->asleep);
    HASH_ADD(hh, step.processes, id, sizeof id, process);
}

static void forget_process(struct process *process)
{
    accounting_forget_process(&step, process);
    HASH_DEL(step.processes, process);
}

static int begin(void **state)
{
    (void)state;
    step = (struct step){.tick_us = 1700000000 * US_PER_S, .profile = profile_create()};
    rank = (struct rank){.key = {"0", 0}, .launch_size = 2};
    record_init(time_split_columns, &rank.time);
    record_init(rank_placement_columns, &rank.placement);
    HASH_ADD(hh, step.ranks, key, sizeof rank.key, &rank);
    accounting_begin(&step, &step);
    start_process(&parent, 1);
    return 0;
}

static int end(void **state)
{
    (void)state;
    while (step.processes)
        forget_process(step.processes);
    accounting_forget_rank(&step, &rank);
    HASH_CLEAR(hh, step.ranks);
    record_clear(rank_placement_columns, &rank.placement);
    accounting_end(&step, &step);
    profile_destroy(step.profile);
    return 0;
}

#define REPORT(process, ...) \
    process_account_add_report(&step, process, &(struct thread_report){__VA_ARGS__})
#define WHOLE_INTERVAL .to_ns = MS(5000)
#define MAIN_THREAD(process, ...) \
    REPORT(process, WHOLE_INTERVAL, .is_main = true, .gained = {__VA_ARGS__})
#define OTHER_THREAD(process, ...) REPORT(process, WHOLE_INTERVAL, .gained = {__VA_ARGS__})

static void tick(void)
{
    step.previous_tick_us = step.tick_us;
    step.tick_us += INTERVAL_US;
    accounting_tick(&step);
}

enum {
    SAMPLE_US = 20000
};

static uint64_t timer_tick;

static void sample(const struct process *process, bool is_main, bool main_is_blocked)
{
    accounting_add_sample(&step, &(struct cpu_sample){.process = process->id,
                                                      .timer_tick = timer_tick,
                                                      .weight_us = SAMPLE_US,
                                                      .is_main = is_main,
                                                      .main_is_blocked = main_is_blocked});
}

/* For so long, these threads of the parent run together. */
static void run_threads(int milliseconds, bool with_main, int others)
{
    for (int i = 0; i < milliseconds * 1000 / SAMPLE_US; i++) {
        timer_tick++;
        if (with_main)
            sample(&parent, true, false);
        for (int other = 0; other < others; other++)
            sample(&parent, false, !with_main);
    }
}

/* Likewise for the main threads of one or two processes. */
static void run_processes(int milliseconds, const struct process *one, const struct process *other)
{
    for (int i = 0; i < milliseconds * 1000 / SAMPLE_US; i++) {
        timer_tick++;
        sample(one, true, false);
        if (other)
            sample(other, true, false);
    }
}

static int64_t time_with_cpus_us(int64_t cpus)
{
    struct profile *part = profile_create();

    accounting_fill(&step, part);

    int64_t time_us = profile_concurrency(part, &(struct concurrency_row){.cpus = cpus})->time_us;
    profile_destroy(part);
    return or_zero(time_us);
}

/* Shares that are not named are 0. */
#define assert_split(split, ...) \
    assert_memory_equal(split, (&(struct time_split){__VA_ARGS__}), sizeof(struct time_split))

UNIT_TEST(samples_apportion_cpu_time_and_the_rest_is_measured)
{
    MAIN_THREAD(&parent, .cpu_ns = MS(2000), .cpu_wait_ns = MS(500),
                .samples = {[ACTIVITY_OWN] = 30, [ACTIVITY_MPI] = 10},
                .blocked_ns = {[ACTIVITY_MPI] = MS(100), [ACTIVITY_FILE] = MS(400)});
    tick();
    assert_split(&parent.time, .compute_us = 1500000, .mpi_us = 600000, .file_io_us = 400000,
                 .cpu_wait_us = 500000, .sleep_us = 2000000);
    assert_memory_equal(&rank.time, &parent.time, sizeof rank.time);
    assert_int_equal(series_total(profile_rank_series(step.profile, "0", 0, "mpi_us")), 600000);
    assert_int_equal(table_count(&step.profile->series), 2 * 5);
}

UNIT_TEST(short_bursts_are_apportioned_by_their_own_samples)
{
    MAIN_THREAD(&parent, .cpu_ns = MS(5000), .samples = {[ACTIVITY_OWN] = 196, [ACTIVITY_FILE] = 9},
                .burst_ns = MS(1000), .burst_samples = {[ACTIVITY_FILE] = 9});
    tick();
    assert_split(&rank.time, .compute_us = 4000000, .file_io_us = 1000000);
}

UNIT_TEST(off_cpu_samples_apportion_the_time_blocked_without_hooks)
{
    REPORT(&parent, .is_main = true, .gained.blocked_ns = {[ACTIVITY_FILE] = MS(500)},
           .unhooked_ns = MS(4000),
           .off_cpu_samples.of = {[ACTIVITY_OWN] = 10, [ACTIVITY_FILE] = 20, [ACTIVITY_GPU] = 10});
    tick();
    assert_split(&rank.time, .file_io_us = 2500000, .gpu_wait_us = 1000000, .sleep_us = 1500000);
}

UNIT_TEST(idle_helpers_weigh_nothing)
{
    start_process(&child, 2);
    MAIN_THREAD(&parent, .cpu_ns = MS(5000), .samples = {9});
    tick();
    MAIN_THREAD(&parent, .cpu_ns = MS(1000), .samples = {9});
    OTHER_THREAD(&parent, .blocked_ns = {[ACTIVITY_MPI] = MS(5000)});
    MAIN_THREAD(&child, .blocked_ns = {[ACTIVITY_NETWORK] = MS(5000)});
    tick();
    assert_split(&rank.time, .compute_us = 6000000, .sleep_us = 4000000);
    assert_int_equal(child.time.network_us, 5000000);
}

UNIT_TEST(a_team_of_threads_does_not_dilute_its_leaders_mpi)
{
    MAIN_THREAD(&parent, .cpu_ns = MS(4000), .samples = {[ACTIVITY_OWN] = 5, [ACTIVITY_MPI] = 5});
    for (int i = 0; i < 7; i++)
        OTHER_THREAD(&parent, .cpu_ns = MS(2000), .samples = {98});
    run_threads(2000, true, 7);
    run_threads(2000, true, 0);
    tick();
    assert_split(&rank.time, .compute_us = 2000000, .mpi_us = 2000000, .sleep_us = 1000000);
}

UNIT_TEST(workers_speak_for_a_main_thread_that_waits_for_them)
{
    MAIN_THREAD(&parent, .blocked_ns = {MS(5000)});
    for (int i = 0; i < 4; i++)
        OTHER_THREAD(&parent, .cpu_ns = MS(4000), .samples = {50},
                     .blocked_ns = {[ACTIVITY_FILE] = MS(1000)});
    run_threads(4000, false, 4);
    tick();
    assert_split(&rank.time, .compute_us = 4000000, .file_io_us = 1000000);
}

UNIT_TEST(a_lone_worker_keeps_its_waits)
{
    MAIN_THREAD(&parent, .blocked_ns = {MS(5000)});
    REPORT(&parent, .is_busier_than_main = true, .gained.blocked_ns = {[ACTIVITY_GPU] = MS(3000)});
    tick();
    assert_split(&rank.time, .gpu_wait_us = 3000000, .sleep_us = 2000000);
}

UNIT_TEST(a_scripts_commands_add_up_even_if_forgotten_between_ticks)
{
    for (int i = 0; i < 4; i++) {
        start_process(&child, 2 + i);
        child.start_us += i * US_PER_S;
        child.end_us = child.start_us + US_PER_S;
        MAIN_THREAD(&child, .cpu_ns = MS(750), .samples = {3},
                    .blocked_ns = {[ACTIVITY_NETWORK] = MS(250)});
        forget_process(&child);
    }
    tick();
    assert_split(&rank.time, .compute_us = 3000000, .network_us = 1000000, .sleep_us = 1000000);
    assert_split(&parent.time, .sleep_us = 5000000);
}

UNIT_TEST(a_shell_queued_behind_its_own_commands_is_not_starved)
{
    MAIN_THREAD(&parent, .cpu_ns = MS(1000), .cpu_wait_ns = MS(4000), .samples = {9});
    for (int i = 0; i < 7; i++) {
        start_process(&child, 2 + i);
        child.end_us = child.start_us + US_PER_S / 2;
        MAIN_THREAD(&child, .cpu_ns = MS(500), .samples = {9});
        forget_process(&child);
    }
    tick();
    assert_split(&rank.time, .compute_us = 4500000, .cpu_wait_us = 500000);
}

UNIT_TEST(a_brief_process_without_samples_is_like_the_other_brief_ones)
{
    start_process(&child, 2);
    MAIN_THREAD(&parent, .cpu_ns = MS(2), .samples = {[ACTIVITY_KERNEL] = 1});
    MAIN_THREAD(&child, .cpu_ns = MS(3));
    tick();
    assert_int_equal(child.time.kernel_us, 3000);
}

UNIT_TEST(cpu_time_counted_late_does_not_become_sleep)
{
    for (int i = 0; i < 10; i++) {
        MAIN_THREAD(&parent, .cpu_ns = MS(i % 2 ? 6000 : 4000), .samples = {9});
        tick();
    }
    assert_split(&rank.time, .compute_us = 50 * US_PER_S);
    assert_true(series_total(profile_job_series(step.profile, "sleep_us")) <= 0);
}

UNIT_TEST(threads_that_work_together_keep_their_sleep)
{
    for (int i = 0; i < 2; i++)
        OTHER_THREAD(&parent, .cpu_ns = MS(2000), .samples = {9});
    run_threads(2000, false, 2);
    tick();
    assert_split(&rank.time, .compute_us = 2000000, .sleep_us = 3000000);
    assert_int_equal(time_with_cpus_us(2), 2000000);
    assert_int_equal(time_with_cpus_us(1), 0);
    assert_int_equal(time_with_cpus_us(0), 3000000);
}

UNIT_TEST(threads_that_take_turns_add_up)
{
    for (int i = 0; i < 2; i++)
        OTHER_THREAD(&parent, .cpu_ns = MS(2000), .samples = {9});
    run_threads(4000, false, 1);
    tick();
    assert_split(&rank.time, .compute_us = 4000000, .sleep_us = 1000000);
    assert_int_equal(time_with_cpus_us(1), 4000000);
}

UNIT_TEST(threads_that_take_turns_beside_a_stranger_are_not_asleep)
{
    if (sysconf(_SC_NPROCESSORS_CONF) < 2)
        skip();
    for (int i = 0; i < 4; i++)
        REPORT(&parent, WHOLE_INTERVAL, .cpu_mask = {3},
               .gained = {.cpu_ns = MS(500),
                          .cpu_wait_ns = MS(500),
                          .samples = {9},
                          .blocked_ns = {MS(4000)}});
    run_threads(2000, false, 1);
    tick();
    assert_split(&rank.time, .compute_us = 2000000, .cpu_wait_us = 2000000, .sleep_us = 1000000);
}

#define HALF_QUEUED_THEN_ASLEEP                          \
    .cpu_mask = {3}, .gained = {.cpu_ns = MS(1000),      \
                                .cpu_wait_ns = MS(1000), \
                                .samples = {9},          \
                                .blocked_ns = {[ACTIVITY_TIMER] = MS(3000)}}

UNIT_TEST(threads_that_were_put_on_one_of_their_cpus_keep_their_sleep)
{
    for (int i = 0; i < 2; i++)
        REPORT(&parent, WHOLE_INTERVAL, HALF_QUEUED_THEN_ASLEEP);
    run_threads(2000, false, 1);
    tick();
    assert_split(&rank.time, .compute_us = 1000000, .cpu_wait_us = 1000000, .sleep_us = 3000000);
}

UNIT_TEST(workers_that_were_put_on_one_of_their_cpus_keep_their_sleep)
{
    start_process(&child, 2);
    for (struct process *each = step.processes; each; each = each->hh.next) {
        REPORT(each, WHOLE_INTERVAL, .is_main = true, HALF_QUEUED_THEN_ASLEEP);
        run_processes(1000, each, NULL);
    }
    tick();
    assert_split(&rank.time, .compute_us = 1000000, .cpu_wait_us = 1000000, .sleep_us = 3000000);
}

UNIT_TEST(threads_that_queue_for_the_cpus_keep_their_sleep)
{
    for (int i = 0; i < 200; i++)
        OTHER_THREAD(&parent, .cpu_ns = MS(20), .cpu_wait_ns = MS(1980), .samples = {1});
    run_threads(2000, false, 2);
    tick();
    assert_split(&rank.time, .compute_us = 20000, .cpu_wait_us = 1980000, .sleep_us = 3000000);
}

UNIT_TEST(workers_that_work_together_keep_their_sleep)
{
    start_process(&child, 2);
    MAIN_THREAD(&parent, .cpu_ns = MS(2000), .samples = {9});
    MAIN_THREAD(&child, .cpu_ns = MS(2000), .samples = {9});
    run_processes(2000, &parent, &child);
    tick();
    assert_split(&rank.time, .compute_us = 2000000, .sleep_us = 3000000);
}

UNIT_TEST(workers_that_share_one_cpu_keep_their_sleep)
{
    start_process(&child, 2);
    for (struct process *each = step.processes; each; each = each->hh.next) {
        REPORT(each, .is_main = true, .cpu_mask = {1},
               .gained = {.cpu_ns = MS(1000), .cpu_wait_ns = MS(1000), .samples = {9}});
        run_processes(1000, each, NULL);
    }
    tick();
    assert_split(&rank.time, .compute_us = 1000000, .cpu_wait_us = 1000000, .sleep_us = 3000000);
}

UNIT_TEST(commands_that_queue_behind_a_stranger_are_not_asleep)
{
    for (int i = 0; i < 5; i++) {
        start_process(&child, 2 + i);
        child.start_us += i * US_PER_S;
        child.end_us = child.start_us + US_PER_S;
        REPORT(&child, .is_main = true, .cpu_mask = {1},
               .gained = {.cpu_ns = MS(500), .cpu_wait_ns = MS(500), .samples = {9}});
        run_processes(500, &child, NULL);
        forget_process(&child);
    }
    tick();
    assert_split(&rank.time, .compute_us = 2500000, .cpu_wait_us = 2500000);
}

/* A launcher that runs for the last `milliseconds` of the coming interval. */
static void launch_for(int milliseconds)
{
    start_process(&child, 2);
    child.rank = NULL;
    child.lineage.role = ROLE_LAUNCHER;
    child.start_us += INTERVAL_US - milliseconds * INT64_C(1000);
    MAIN_THREAD(&child, .cpu_ns = MS(50), .samples = {9});
}

static struct time_split totals(void)
{
    struct profile *part = profile_create();

    accounting_fill(&step, part);

    struct time_split time = part->totals.time;
    profile_destroy(part);
    return time;
}

UNIT_TEST(a_script_counts_but_for_its_wait_for_a_launch)
{
    parent.rank = NULL;
    MAIN_THREAD(&parent, .cpu_ns = MS(3000), .samples = {9});
    launch_for(1500);
    tick();
    tick();

    struct time_split time = totals();
    assert_split(&time, .compute_us = 3000000, .sleep_us = 500000);
    assert_int_equal(series_total(profile_job_series(step.profile, "compute_us")), 3000000);
}

UNIT_TEST(a_script_that_works_beside_a_launch_counts_while_it_works)
{
    parent.rank = NULL;
    MAIN_THREAD(&parent, .cpu_ns = MS(3000), .samples = {9},
                .blocked_ns = {[ACTIVITY_NETWORK] = MS(2000)});
    launch_for(5000);
    tick();

    struct time_split time = totals();
    assert_split(&time, .compute_us = 3000000);
}

UNIT_TEST(suspension_is_in_no_share)
{
    MAIN_THREAD(&parent, .cpu_ns = MS(1000), .samples = {9},
                .blocked_ns = {[ACTIVITY_MPI] = MS(4000)});
    suspension_update(&step_account(&step)->suspension,
                      (struct suspension_reading){3 * US_PER_S, step.tick_us + INTERVAL_US});
    tick();
    MAIN_THREAD(&parent, .cpu_ns = MS(2000), .samples = {9});
    suspension_update(&step_account(&step)->suspension,
                      (struct suspension_reading){5 * US_PER_S, step.tick_us + 2 * US_PER_S});
    tick();
    assert_split(&rank.time, .compute_us = 3000000, .mpi_us = 1000000, .sleep_us = 1000000);
    assert_memory_equal(&parent.time, &rank.time, sizeof rank.time);
    assert_int_equal(step.profile->job.suspended_us, 5 * US_PER_S);
    assert_int_equal(series_total(profile_job_series(step.profile, "suspended_us")), 5 * US_PER_S);
    assert_int_equal(time_with_cpus_us(0), 5 * US_PER_S);
}

UNIT_TEST(mpi_is_null_until_an_mpi_launchers_rank_shows_an_mpi_library)
{
    rank.by_mpi_launcher = true;
    MAIN_THREAD(&parent, .cpu_ns = MS(5000), .samples = {9});
    tick();
    assert_split(&rank.time, .compute_us = 5000000, .mpi_us = NONE);

    REPORT(&parent, .is_main = true, .used_mpi_library = true,
           .gained.blocked_ns = {[ACTIVITY_MPI] = MS(5000)});
    tick();
    assert_split(&rank.time, .compute_us = 5000000, .mpi_us = 5000000);
}

static size_t run_for(int64_t seconds)
{
    for (int64_t i = 0; i < seconds * US_PER_S / INTERVAL_US; i++) {
        start_process(&child, 2);
        child.end_us = child.start_us + 1;
        forget_process(&child);
        REPORT(&parent, .is_main = true, .cpu_mask = {1},
               .gained = {.cpu_ns = MS(3000), .cpu_wait_ns = MS(1), .samples = {1, 1, 1, 1, 1, 1}});
        tick();
    }
    return mallinfo2().uordblks;
}

UNIT_TEST(a_week_takes_no_more_memory_than_an_hour)
{
    const int64_t hour_s = 3600, week_s = hour_s * 24 * 7;
    size_t after_an_hour = run_for(hour_s);

    assert_in_range(run_for(week_s - hour_s), 0, after_an_hour);
    assert_int_equal(time_split_total_us(&rank.time), week_s * US_PER_S);
    assert_int_equal(series_total(profile_job_series(step.profile, "mpi_us")), week_s * 100000);
}

UNIT_TEST(cpu_lists_are_written_as_the_kernel_writes_them)
{
    char *list = cpu_list_format((__u64[CPU_MASK_WORDS]){0x10f | 1ULL << 63, ~0ULL}, 70);

    assert_string_equal(list, "0-3,8,63-69");
    free(list);
    assert_null(cpu_list_format((__u64[CPU_MASK_WORDS]){0}, 70));
}

#define ON_A_STEP(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_STEP(samples_apportion_cpu_time_and_the_rest_is_measured),
        ON_A_STEP(short_bursts_are_apportioned_by_their_own_samples),
        ON_A_STEP(off_cpu_samples_apportion_the_time_blocked_without_hooks),
        ON_A_STEP(idle_helpers_weigh_nothing),
        ON_A_STEP(a_team_of_threads_does_not_dilute_its_leaders_mpi),
        ON_A_STEP(workers_speak_for_a_main_thread_that_waits_for_them),
        ON_A_STEP(a_lone_worker_keeps_its_waits),
        ON_A_STEP(a_scripts_commands_add_up_even_if_forgotten_between_ticks),
        ON_A_STEP(a_shell_queued_behind_its_own_commands_is_not_starved),
        ON_A_STEP(a_brief_process_without_samples_is_like_the_other_brief_ones),
        ON_A_STEP(cpu_time_counted_late_does_not_become_sleep),
        ON_A_STEP(threads_that_work_together_keep_their_sleep),
        ON_A_STEP(threads_that_take_turns_add_up),
        ON_A_STEP(threads_that_take_turns_beside_a_stranger_are_not_asleep),
        ON_A_STEP(threads_that_were_put_on_one_of_their_cpus_keep_their_sleep),
        ON_A_STEP(workers_that_were_put_on_one_of_their_cpus_keep_their_sleep),
        ON_A_STEP(threads_that_queue_for_the_cpus_keep_their_sleep),
        ON_A_STEP(workers_that_work_together_keep_their_sleep),
        ON_A_STEP(workers_that_share_one_cpu_keep_their_sleep),
        ON_A_STEP(commands_that_queue_behind_a_stranger_are_not_asleep),
        ON_A_STEP(a_script_counts_but_for_its_wait_for_a_launch),
        ON_A_STEP(a_script_that_works_beside_a_launch_counts_while_it_works),
        ON_A_STEP(suspension_is_in_no_share),
        ON_A_STEP(mpi_is_null_until_an_mpi_launchers_rank_shows_an_mpi_library),
        ON_A_STEP(a_week_takes_no_more_memory_than_an_hour),
        cmocka_unit_test(cpu_lists_are_written_as_the_kernel_writes_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
