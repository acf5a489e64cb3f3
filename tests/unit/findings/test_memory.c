/* The rules on memory, on profiles made by hand. Real jobs are in tests/cluster/test_memory.py. */
#include <math.h>
#include <stdio.h>

#include "lib/findings/findings.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

static struct node_row *node_of(struct profile *profile)
{
    return profile_nodes(profile, &(struct node_row){.node = "n1"});
}

/* An srun with 16 of a node's 64 GiB and 4 CPUs, which holds `mib_at` each second. */
static struct profile *job_of(double (*mib_at)(int second), int seconds)
{
    struct profile *profile = profile_create();
    struct node_row *node = node_of(profile);

    text_set(&profile->state, "complete");
    text_set(&profile->job.outcome, "completed");
    profile->job.exit_code = 0;
    profile->job.id = profile->job.own_allocation = 1;
    profile->job.start_us = node->start_us = 0;
    profile->job.end_us = profile->job.updated_us = node->end_us = seconds * US_PER_S;
    node->cpus = 4;
    node->memory_bytes = 16 * GIB;
    node->stats.node_wide.total_bytes = 64 * GIB;
    for (int second = 0; second < seconds; second++) {
        int64_t bytes = (int64_t)(mib_at(second) * MIB);

        series_add(profile_node_series(profile, "n1", MEMORY_METRIC), second * US_PER_S, bytes);
        node->stats.step.peak_memory_bytes = value_max(node->stats.step.peak_memory_bytes, bytes);
    }
    node->stats.step.job_peak_memory_bytes = node->stats.step.peak_memory_bytes;
    return profile;
}

/* Checks the findings on memory, as "ID SEVERITY OPTION", and returns the words of the last. */
static const char *expect(struct profile *profile, const char *expected)
{
    static char words[1024];
    char found[256] = "";
    struct config config;
    int length = 0;

    config_set_defaults(&config);
    profile_finish(profile);
    findings_evaluate(profile, &config.findings, NULL);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        if (!strstr(finding->id, "memory"))
            continue;
        length += sprintf(found + length, "%s %s", finding->id, finding->severity);
        for (size_t i = 0; i < finding->options.count; i++)
            length += sprintf(found + length, " %s", finding->options.items[i]);
        snprintf(words, sizeof words, "%s %s", finding->message, finding->advice);
    }
    assert_string_equal(found, expected);
    profile_destroy(profile);
    return words;
}

static double plateau(int second)
{
    (void)second;
    return 4000;
}

static double leak(int second)
{
    return 40.0 * second;
}

static double leak_after_start_up(int second)
{
    return fmin(500.0 * second, 3000) + leak(second) + 100 * (second % 3);
}

static double start_up(int second)
{
    return fmin(400.0 * second, 4000);
}

static double load_then_compute(int second)
{
    return fmin(45.0 * second, 4000);
}

static double levelling_off(int second)
{
    return 4000 * (1 - exp(-second / 30.0));
}

static double sawtooth(int second)
{
    return 1000 + 125.0 * (second % 25);
}

static double two_teeth(int second)
{
    return 80.0 * (second % 50);
}

static double late_jump(int second)
{
    return second < 80 ? 1000 : 4000;
}

static double ever_larger_steps(int second)
{
    return 400.0 * (1 + floor(second / 10.0));
}

UNIT_TEST(steady_growth_says_when_the_limit_is_reached)
{
    const char *words = expect(job_of(leak, 100), "memory_growth warning");

    assert_contains(words, "by 40 MiB a second");
    assert_contains(words, "16 GiB limit 6.8 min into the run"); /* 16384 / 40 s */
    expect(job_of(leak_after_start_up, 100), "memory_growth warning");
}

UNIT_TEST(other_shapes_are_no_growth)
{
    double (*const shapes[])(int) = {plateau,  start_up,  load_then_compute, levelling_off,
                                     sawtooth, two_teeth, late_jump};

    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        expect(job_of(shapes[i], 100), "memory_unused info --mem=5G");
}

static struct step_row *add_step(struct profile *profile, int number, int start_s, int end_s)
{
    struct step_row *step =
        profile_steps(profile, &(struct step_row){.step = (char[]){(char)('0' + number), 0}});

    step->start_us = start_s * US_PER_S;
    step->end_us = end_s * US_PER_S;
    return step;
}

static double steep_step_then_leak(int second)
{
    return second < 8 ? 500.0 * second : leak(second - 8);
}

static struct profile *two_steps(double (*mib_at)(int second))
{
    struct profile *profile = job_of(mib_at, 100);

    add_step(profile, 0, 0, 8);
    add_step(profile, 1, 8, 100);
    return profile;
}

UNIT_TEST(steps_are_judged_one_by_one)
{
    struct profile *profile = job_of(ever_larger_steps, 100);

    for (int i = 0; i < 10; i++)
        add_step(profile, i, 10 * i, 10 * (i + 1));
    expect(profile, "memory_unused info --mem=5G");
    assert_contains(expect(two_steps(steep_step_then_leak), "memory_growth warning"), "by 40 MiB");
    expect(two_steps(start_up), "memory_unused info --mem=5G");
}

UNIT_TEST(a_short_or_loading_run_that_still_grows_gets_no_advice)
{
    struct profile *loading = job_of(leak, 100);

    series_spread(profile_node_series(loading, "n1", "read_bytes"), 0, 100 * US_PER_S, 3 * GIB);
    expect(loading, "");
    expect(job_of(leak, 8), "");
}

static struct profile *still_running(struct profile *profile, int64_t time_limit_s)
{
    text_set(&profile->state, "running");
    text_set(&profile->job.outcome, NULL);
    profile->job.end_us = NONE;
    profile->job.time_limit_us = time_limit_s * US_PER_S;
    return profile;
}

static struct profile *running_leak(int64_t time_limit_s)
{
    return still_running(job_of(leak, 100), time_limit_s);
}

UNIT_TEST(more_memory_is_offered_only_if_it_lasts_until_the_time_limit)
{
    assert_contains(expect(running_leak(200), "memory_growth info"), "after the time limit");
    expect(running_leak(1000), "memory_growth warning --mem=47G"); /* 1.2 x 40,000 MiB */
    expect(running_leak(10000), "memory_growth warning");
}

/* Its series is 50 s older than its peak. */
static struct profile *leak_since_peaked_at(int64_t mib)
{
    struct profile *profile = running_leak(10000);

    profile->job.tables_updated_us = profile->job.updated_us;
    profile->job.updated_us = node_of(profile)->end_us = 150 * US_PER_S;
    node_of(profile)->stats.step.peak_memory_bytes = mib * MIB;
    return profile;
}

UNIT_TEST(a_running_job_is_judged_as_it_is_now)
{
    assert_contains(expect(leak_since_peaked_at(6000), "memory_growth warning"), "6.8 min into");
    expect(leak_since_peaked_at(4100), "");
}

static double leak_then_little(int second)
{
    return second < 100 ? leak(second) : 500;
}

UNIT_TEST(a_leak_in_a_step_that_has_ended_is_not_projected_onto_the_running_job)
{
    for (int seconds = 110; seconds <= 190; seconds += 80) {
        struct profile *profile = still_running(job_of(leak_then_little, seconds), 1000);

        add_step(profile, 0, 0, 100);
        add_step(profile, 1, 100, seconds)->end_us = NONE;

        const char *words = expect(profile, "memory_growth warning");
        assert_contains(words, "grew steadily");
        assert_contains(words, "would reach the 16 GiB limit 6.8 min into the run");
    }
}

UNIT_TEST(less_is_not_advised_without_an_upper_bound_for_the_whole_job)
{
    struct profile *no_cgroup = job_of(plateau, 100), *step = job_of(plateau, 100),
                   *failed = job_of(plateau, 100);

    node_of(no_cgroup)->stats.step.job_peak_memory_bytes = NONE;
    expect(no_cgroup, "");
    step->job.own_allocation = 0;
    expect(step, "");
    text_set(&failed->job.outcome, "timeout");
    expect(failed, "");
}

static struct profile *reading(int64_t cached_gib, int64_t read_gib)
{
    struct profile *profile = job_of(plateau, 100);

    node_of(profile)->stats.step.page_cache_bytes = cached_gib * GIB;
    node_of(profile)->counters.io.file_read_bytes = read_gib * GIB;
    return profile;
}

UNIT_TEST(room_is_kept_for_files_that_are_read_again)
{
    expect(reading(500, 500), "memory_unused info --mem=5G");
    expect(reading(3, 30), "memory_unused info --mem=8G");
    expect(reading(10, 30), "");
}

/* An earlier run has left the file in the cache. */
static struct profile *reading_warm(int64_t size_gib, int64_t passes)
{
    struct profile *profile = reading(0, size_gib * passes);
    struct file_row *file = profile_files(profile, &(struct file_row){.path = "/data/set"});

    file->size_bytes = size_gib * GIB;
    file->use.read_bytes = size_gib * passes * GIB;
    return profile;
}

static struct profile *writing(int64_t cached_gib, int64_t read_gib, int64_t written_gib)
{
    struct profile *profile = reading(cached_gib, read_gib);

    node_of(profile)->counters.io.file_write_bytes = written_gib * GIB;
    return profile;
}

UNIT_TEST(room_is_kept_for_files_that_were_cached_already_or_are_read_back)
{
    struct profile *untraced = job_of(plateau, 100);

    expect(reading_warm(40, 20), "");
    expect(reading_warm(3, 20), "memory_unused info --mem=8G");
    node_of(untraced)->counters.usage.read_bytes = 800 * GIB;
    expect(untraced, "");
    expect(writing(40, 40, 40), "");
    expect(writing(3, 3, 3), "memory_unused info --mem=8G");
    expect(writing(40, 0, 40), "memory_unused info --mem=5G");
    expect(writing(80, 40, 40), "memory_unused info --mem=5G"); /* a copy */
}

UNIT_TEST(room_is_kept_for_the_kernels_caches)
{
    struct profile *profile = job_of(plateau, 100);

    node_of(profile)->stats.step.kernel_cache_bytes = 2 * GIB;
    expect(profile, "memory_unused info --mem=7G");
}

UNIT_TEST(memory_per_cpu_is_advised_per_cpu)
{
    struct profile *profile = job_of(plateau, 100);

    profile->job.memory_per_cpu = 1;
    expect(profile, "memory_unused info --mem-per-cpu=1200M");
}

static struct profile *nearly_full(int64_t huge_bytes, int64_t node_bytes)
{
    struct profile *profile = job_of(plateau, 100);

    node_of(profile)->memory_bytes = 4 * GIB;
    node_of(profile)->stats.step.huge_page_bytes = huge_bytes;
    node_of(profile)->stats.node_wide.total_bytes = node_bytes;
    return profile;
}

UNIT_TEST(more_is_advised_near_the_limit_if_the_node_has_it)
{
    expect(nearly_full(0, 64 * GIB), "memory_near_limit warning --mem=5G");
    assert_contains(expect(nearly_full(0, 5 * GIB), "memory_near_limit warning"), "--nodes");
    expect(nearly_full(GIB, 64 * GIB), "");
}

UNIT_TEST(a_kill_far_below_the_request_is_not_blamed_on_it)
{
    struct profile *profile = job_of(plateau, 100);

    node_of(profile)->stats.step.oom_kills = 1;
    assert_contains(expect(profile, "out_of_memory critical"), "held only 3.9 GiB");
}

/* One of 64 ranks had allocated 20 GiB. */
static struct profile *killed_while_gathering(int64_t node_gib)
{
    struct profile *profile = job_of(plateau, 100);
    struct step_resources *used = &node_of(profile)->stats.step;

    profile->job.task_count = 64;
    node_of(profile)->stats.node_wide.total_bytes = node_gib * GIB;
    used->peak_memory_bytes = used->job_peak_memory_bytes = 16 * GIB;
    used->oom_kills = 1;
    used->oom_allocated_bytes = 20 * GIB;
    return profile;
}

UNIT_TEST(the_guess_after_a_kill_is_no_more_than_the_node_offers)
{
    struct profile *per_cpu = killed_while_gathering(256);

    expect(killed_while_gathering(256), "out_of_memory critical --mem=230G");
    per_cpu->job.memory_per_cpu = 1;
    expect(per_cpu, "out_of_memory critical --mem-per-cpu=57G");
    assert_contains(expect(killed_while_gathering(32), "out_of_memory critical"), "Use nodes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_growth_says_when_the_limit_is_reached),
        cmocka_unit_test(other_shapes_are_no_growth),
        cmocka_unit_test(steps_are_judged_one_by_one),
        cmocka_unit_test(a_short_or_loading_run_that_still_grows_gets_no_advice),
        cmocka_unit_test(more_memory_is_offered_only_if_it_lasts_until_the_time_limit),
        cmocka_unit_test(a_running_job_is_judged_as_it_is_now),
        cmocka_unit_test(a_leak_in_a_step_that_has_ended_is_not_projected_onto_the_running_job),
        cmocka_unit_test(less_is_not_advised_without_an_upper_bound_for_the_whole_job),
        cmocka_unit_test(room_is_kept_for_files_that_are_read_again),
        cmocka_unit_test(room_is_kept_for_files_that_were_cached_already_or_are_read_back),
        cmocka_unit_test(room_is_kept_for_the_kernels_caches),
        cmocka_unit_test(memory_per_cpu_is_advised_per_cpu),
        cmocka_unit_test(more_is_advised_near_the_limit_if_the_node_has_it),
        cmocka_unit_test(a_kill_far_below_the_request_is_not_blamed_on_it),
        cmocka_unit_test(the_guess_after_a_kill_is_no_more_than_the_node_offers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
