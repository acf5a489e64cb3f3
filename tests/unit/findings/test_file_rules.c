/* What file and network rules may not blame, on profiles made by hand. Real programs are in
 * tests/collector/test_file_conclusions.py. */
#include <math.h>

#include "lib/findings/findings.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

/* One process, which runs for 100 s and spends 40 of them in 1,000 reads of this file. */
static struct profile *reader_of(const char *path)
{
    struct profile *profile = profile_create();
    struct file_row *file = profile_files(profile, &(struct file_row){.path = path});

    profile->job.start_us = 0;
    profile->job.end_us = 100 * US_PER_S;
    profile->totals.time.file_io_us = 40 * US_PER_S;
    profile->totals.time.compute_us = 60 * US_PER_S;
    text_set(&file->mount, "/");
    for (int i = 0; i < 1000; i++) {
        histogram_add_size(&file->use.read_sizes, 4000);
        histogram_add(&file->use.read_latency_ns, 40 * NS_PER_S / 1000);
    }
    file->use.reads = 1000;
    file->use.read_bytes = 4000000;
    profile_mounts(profile, &(struct mount_row){.mount = "/"})->use = file->use;
    return profile;
}

static struct file_row *first_file(struct profile *profile)
{
    return (struct file_row *)profile->files.rows;
}

static bool usually_fast(const char *mount, struct usual_latency *usual, void *data)
{
    (void)mount;
    *usual = (struct usual_latency){.read_ns = 1e6, .read_bytes = 4000};
    return data != NULL;
}

/* The rule's whole seconds, or -1 if it does not fire. Destroys the profile. */
static long cost_of(const char *id, struct profile *profile, bool with_history)
{
    struct config config;

    config_set_defaults(&config);
    profile_finish(profile);
    findings_evaluate(profile, &config.findings,
                      &(struct findings_context){usually_fast, with_history ? profile : NULL});

    const struct finding_row *finding =
        table_find(&profile->findings, &(struct finding_row){.id = id});
    long seconds = finding ? lround(finding->seconds_lost) : -1;
    profile_destroy(profile);
    return seconds;
}

static struct profile *starved(int64_t cpu_wait_s, int64_t file_s)
{
    struct profile *profile = reader_of("/data");

    profile->totals.time.cpu_wait_us = cpu_wait_s * US_PER_S;
    profile->totals.time.file_io_us = file_s * US_PER_S;
    profile->totals.time.compute_us = (100 - cpu_wait_s - file_s) * US_PER_S;
    return profile;
}

UNIT_TEST(a_wait_for_a_cpu_does_not_make_a_file_system_slow)
{
    assert_int_equal(cost_of("slow_filesystem", starved(0, 40), true), 39);
    assert_int_equal(cost_of("slow_filesystem", starved(37, 3), true), -1);
    assert_int_equal(cost_of("slow_filesystem", starved(60, 40), true), -1);
}

UNIT_TEST(file_findings_claim_no_more_than_the_split_shows)
{
    assert_int_equal(cost_of("small_io", starved(0, 40), false), 40);
    assert_int_equal(cost_of("small_io", starved(0, 10), false), 10);
}

UNIT_TEST(a_small_call_costs_its_way_into_the_kernel_too)
{
    struct profile *profile = starved(0, 50);

    profile->totals.counters.io.file_calls = 1000;
    profile->quality.hooks.call_overhead_ns = 10 * NS_PER_S / 1000;
    assert_int_equal(cost_of("small_io", profile, false), 50);
}

static struct profile *slow_imports(void)
{
    struct profile *profile = reader_of("/env/site-packages/module.py");

    first_file(profile)->software_ns = 40 * NS_PER_S;
    profile_directories(profile, &(struct directory_row){.path = "/env/site-packages"})
        ->software_ns = 40 * NS_PER_S;
    return profile;
}

UNIT_TEST(software_that_loads_slowly_gets_advice_of_its_own)
{
    assert_int_equal(cost_of("slow_loading", slow_imports(), false), 40);
    assert_int_equal(cost_of("small_io", slow_imports(), false), -1);
}

/* Four ranks in all read the whole of a file, `at_once` in each launch. */
static struct profile *four_whole_reads(int64_t at_once)
{
    struct profile *profile = reader_of("/data");
    struct file_row *file = first_file(profile);

    file->use.read_sizes = HISTOGRAM_NULL;
    file->size_bytes = file->use.read_bytes / 4;
    file->rank_count = 4;
    text_set(&file->slowest_rank.launch, "0");
    profile_launches(profile, &(struct launch_row){.launch = "0"})->size = at_once;
    return profile;
}

UNIT_TEST(steps_that_read_a_file_in_turn_do_not_share_it)
{
    assert_true(cost_of("same_file_read", four_whole_reads(4), false) > 0);
    assert_int_equal(cost_of("same_file_read", four_whole_reads(1), false), -1);
}

static struct profile *one_slow_connect(bool by_slurm)
{
    struct profile *profile = reader_of("/usr/lib/libc.so");
    struct process_row *process = profile_processes(profile, &(struct process_row){.pid = 9});

    process->counters.net.connects = 1;
    process->counters.net.infrastructure_connects = by_slurm;
    histogram_add(&process->counters.net.connect_latency_ns, 7 * NS_PER_S);
    profile->totals.counters.net = process->counters.net;
    return profile;
}

UNIT_TEST(slurms_own_connections_are_not_the_jobs_flaw)
{
    assert_int_equal(cost_of("slow_connects", one_slow_connect(false), false), 7);
    assert_int_equal(cost_of("slow_connects", one_slow_connect(true), false), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_cpu_does_not_make_a_file_system_slow),
        cmocka_unit_test(file_findings_claim_no_more_than_the_split_shows),
        cmocka_unit_test(a_small_call_costs_its_way_into_the_kernel_too),
        cmocka_unit_test(software_that_loads_slowly_gets_advice_of_its_own),
        cmocka_unit_test(steps_that_read_a_file_in_turn_do_not_share_it),
        cmocka_unit_test(slurms_own_connections_are_not_the_jobs_flaw),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
