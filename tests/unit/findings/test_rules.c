/* The arithmetic of losses and the verdict, on profiles made by hand. Real jobs are in
 * tests/cluster/test_findings.py. */
#include <math.h>
#include <stdio.h>

#include "lib/findings/findings.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "lib/wire/step_job.h"
#include "tests/unit/unit.h"

enum {
    RUN_S = 100
};

static struct profile *new_job(void)
{
    static const char *const layers[] = {"net", "time", "node", "io"};
    struct profile *profile = profile_create();

    text_set(&profile->state, "complete");
    profile->job.id = 1;
    profile->job.exit_code = 0;
    profile->job.start_us = 0;
    profile->job.end_us = RUN_S * US_PER_S;
    for (int i = 0; i < 4; i++)
        words_add(&profile->quality.layers, layers[i]);
    return profile;
}

/* It lasts the whole run, and waits in MPI for what is left of that. */
static struct rank_row *add_rank(struct profile *profile, const char *launch, int64_t number,
                                 int64_t compute_s, int64_t file_s)
{
    struct rank_row *rank =
        profile_ranks(profile, &(struct rank_row){.launch = launch, .rank = number});

    profile_launches(profile, &(struct launch_row){.launch = launch})->size = number + 1;
    rank->start_us = 0;
    rank->end_us = RUN_S * US_PER_S;
    rank->time.compute_us = compute_s * US_PER_S;
    rank->time.file_io_us = file_s * US_PER_S;
    rank->time.mpi_us = (RUN_S - compute_s - file_s) * US_PER_S;
    rank->counters.io.file_time_ns = file_s * NS_PER_S;
    record_merge(time_split_columns, &profile->totals.time, &rank->time);
    record_merge(counters_columns, &profile->totals.counters, &rank->counters);
    return rank;
}

/* 10,000 reads of 100 bytes, which take `seconds` together, or NONE. */
static struct file_row *add_small_reads(struct profile *profile, int number, int64_t seconds)
{
    char path[32];

    snprintf(path, sizeof path, "/scratch/in%d", number);

    struct file_row *file = profile_files(profile, &(struct file_row){.path = path});
    text_set(&file->mount, "/scratch");
    for (int i = 0; i < 10000; i++) {
        histogram_add_size(&file->use.read_sizes, 100);
        histogram_add(&file->use.read_latency_ns, known(seconds) ? seconds * 100000 : NONE);
    }
    file->use.reads = 10000;
    file->use.read_bytes = 1000000;
    file->slowest_rank.time_ns = histogram_sum(&file->use.read_latency_ns);
    record_merge(file_use_columns,
                 &profile_mounts(profile, &(struct mount_row){.mount = "/scratch"})->use,
                 &file->use);
    return file;
}

/* Checks the findings against a list such as "small_io 10, healthy", and destroys the profile. */
static void expect_in(struct profile *profile, const struct findings_context *context,
                      const char *expected)
{
    struct config config;
    char found[256] = "";
    int length = 0;

    config_set_defaults(&config);
    profile_finish(profile);
    findings_evaluate(profile, &config.findings, context);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        length += sprintf(found + length, "%s%s", length ? ", " : "", finding->id);
        if (!isnan(finding->seconds_lost))
            length += sprintf(found + length, " %.0f", finding->seconds_lost);
    }
    assert_string_equal(found, expected);
    profile_destroy(profile);
}

static void expect(struct profile *profile, const char *expected)
{
    expect_in(profile, NULL, expected);
}

static struct profile *four_readers(int64_t seconds)
{
    struct profile *profile = new_job();

    for (int rank = 0; rank < 4; rank++) {
        add_rank(profile, "0", rank, 95 - seconds, seconds);
        add_small_reads(profile, rank, seconds);
    }
    return profile;
}

UNIT_TEST(ranks_lose_their_time_in_parallel)
{
    expect(four_readers(10), "small_io 10");
}

UNIT_TEST(what_cost_little_stays_quiet)
{
    expect(four_readers(1), "healthy");
}

UNIT_TEST(one_loss_is_claimed_once)
{
    struct profile *profile = four_readers(20);

    TABLE_FOR_EACH (struct file_row, file, &profile->files) {
        file->use.reread_bytes = file->use.read_bytes / 4 * 3;
        file->use.random = file->use.reads / 2;
    }
    expect(profile, "rereading 15, random_io 5");
}

UNIT_TEST(one_ranks_loss_is_not_averaged_away)
{
    struct profile *profile = new_job();

    for (int rank = 0; rank < 50; rank++)
        add_rank(profile, "0", rank, 70, rank ? 20 : 28);
    add_small_reads(profile, 0, 8);
    expect(profile, "small_io 8");
}

UNIT_TEST(calls_that_the_hooks_missed_are_costed_by_the_sampler)
{
    struct profile *profile = four_readers(4);

    profile->quality.hooks.hooks_wanted_us = 100;
    profile->quality.hooks.hooks_attached_us = 10;
    profile->totals.time.file_io_us *= 10;
    expect(profile, "small_io 40");
}

UNIT_TEST(waiting_for_a_cpu_inside_a_call_is_not_the_calls_cost)
{
    struct profile *profile = four_readers(20);
    struct time_split *time = &profile->totals.time;

    time->file_io_us /= 2;
    time->compute_us /= 2;
    time->mpi_us /= 2;
    time->cpu_wait_us = time_split_total_us(time);
    expect(profile, "small_io 10");
}

UNIT_TEST(a_log_without_times_gets_no_invented_cost)
{
    struct profile *profile = profile_create();

    add_small_reads(profile, 0, NONE);
    expect(profile, "no_verdict, small_io");
}

static bool usually(const char *mount, struct usual_latency *usual, void *data)
{
    *usual = *(const struct usual_latency *)data;
    return text_equal(mount, "/scratch");
}

UNIT_TEST(a_slow_file_system_is_blamed_rather_than_its_victim)
{
    struct usual_latency usual = {.read_ns = 50e3, .read_bytes = 100};

    expect_in(four_readers(20), &(struct findings_context){usually, &usual}, "slow_filesystem 20");
    usual.read_ns = 1e6;
    expect_in(four_readers(20), &(struct findings_context){usually, &usual}, "small_io 20");
}

UNIT_TEST(larger_calls_may_rightly_take_longer)
{
    struct usual_latency usual = {.read_ns = 50e3, .read_bytes = 1};

    expect_in(four_readers(20), &(struct findings_context){usually, &usual}, "small_io 20");
}

UNIT_TEST(waiting_for_a_slow_rank_is_not_communication)
{
    struct profile *profile = new_job();

    for (int rank = 0; rank < 4; rank++)
        add_rank(profile, "0", rank, rank == 2 ? 98 : 18, 0);
    expect(profile, "imbalance 60");
}

UNIT_TEST(launches_are_not_compared_with_each_other)
{
    struct profile *profile = new_job();

    for (int rank = 0; rank < 4; rank++) {
        struct rank_row *brief = add_rank(profile, "1", rank, 10, 0);

        brief->end_us = 10 * US_PER_S;
        profile->totals.time.mpi_us -= brief->time.mpi_us;
        brief->time.mpi_us = 0;
        add_rank(profile, "2", rank, 90, 0)->start_us = 10 * US_PER_S;
    }
    expect(profile, "healthy");
}

UNIT_TEST(healthy_has_to_be_earned)
{
    struct profile *profile = four_readers(1);

    words_add(&profile->quality.layers_off, "io");
    expect(profile, "no_verdict");

    profile = four_readers(1);
    text_set(&profile->state, "partial");
    expect(profile, "no_verdict");

    profile = four_readers(1);
    profile->job.exit_code = 1;
    expect(profile, "no_verdict");

    profile = four_readers(1);
    profile->quality.hidden_mpi = true;
    expect(profile, "no_verdict");

    profile = four_readers(1);
    profile->job.gpus = 1;
    expect(profile, "gpu_not_measured, no_verdict");

    profile = four_readers(1);
    profile->totals.time.gpu_wait_us = time_split_total_us(&profile->totals.time) / 10;
    expect(profile, "gpu_not_measured, no_verdict");

    profile = four_readers(1);
    profile->totals.time.gpu_wait_us = 20000;
    expect(profile, "healthy");
}

/* One finding's message and advice, or "". Destroys the profile. */
static const char *words_of(struct profile *profile, const char *id)
{
    static char words[512];
    struct config config;

    config_set_defaults(&config);
    profile_finish(profile);
    findings_evaluate(profile, &config.findings, NULL);

    const struct finding_row *finding =
        table_find(&profile->findings, &(struct finding_row){.id = id});
    words[0] = '\0';
    if (finding)
        snprintf(words, sizeof words, "%s %s", finding->message,
                 finding->advice ? finding->advice : "");
    profile_destroy(profile);
    return words;
}

UNIT_TEST(a_crashed_step_is_named_though_the_script_succeeded)
{
    struct profile *profile = four_readers(1);

    profile_steps(profile, &(struct step_row){.step = "batch"})->exit_code = 0;
    profile_steps(profile, &(struct step_row){.step = "0"})->exit_code = 139;
    assert_contains(words_of(profile, "no_verdict"), "step 0 failed, with exit code 139");
}

static struct profile *traced(int64_t file_s, double coverage, int64_t lost_events)
{
    struct profile *profile = new_job();

    add_rank(profile, "0", 0, RUN_S - file_s, file_s);
    profile->quality.hooks.syscall_coverage = coverage;
    profile->quality.lost_events = lost_events;
    profile->totals.counters.calls.syscalls = 10000;
    return profile;
}

UNIT_TEST(what_was_not_seen_is_not_healthy)
{
    struct profile *profile = traced(1, 1, 0);

    profile->job.exit_code = NONE;
    expect(profile, "no_verdict");
    expect(traced(1, 1, 5), "healthy");
    expect(traced(1, 1, 500), "no_verdict");
    expect(traced(1, 0.1, 0), "healthy");
    expect(traced(10, 0.9, 0), "healthy");
    expect(traced(10, 0.1, 0), "no_verdict");
}

UNIT_TEST(a_costly_note_is_not_healthy)
{
    assert_contains(words_of(traced(45, 1, 0), "no_verdict"), "cost 45% of the run");
}

UNIT_TEST(reading_back_what_was_written_is_not_rereading)
{
    struct profile *profile = four_readers(20);

    TABLE_FOR_EACH (struct file_row, file, &profile->files) {
        file->use.reread_bytes = file->use.read_bytes / 10 * 9;
        file->use.write_bytes = file->use.read_bytes;
    }
    expect(profile, "small_io 20");
}

/* A job of four nodes, whose script keeps the first one busy. */
static struct profile *script_on_four_nodes(void)
{
    struct profile *job = profile_create(), *batch = traced(0, 1, 0);
    struct step_begin request = {.key = {.step = "batch", .job_id = 1},
                                 .node_count = 1,
                                 .allocated_nodes = 4,
                                 .node_cpus = 1};
    struct node_row *node = profile_nodes(batch, &(struct node_row){.node = "n1"});

    step_describe_job(&request, &batch->job);
    node->counters.usage.cpu_user_us = batch->totals.counters.usage.cpu_user_us = RUN_S * US_PER_S;
    profile_add_step(job, batch);
    return job;
}

UNIT_TEST(nodes_without_a_step_are_idle_unless_steps_went_unprofiled)
{
    expect(script_on_four_nodes(), "idle_nodes");
    assert_contains(words_of(script_on_four_nodes(), "idle_nodes"),
                    "3 of the 4 nodes did no profiled work. Unless they ran something without "
                    "dcprof, ask for --nodes=1");

    struct profile *profile = script_on_four_nodes();
    profile_steps(profile, &(struct step_row){.step = "0"});
    expect(profile, "idle_nodes");

    profile = script_on_four_nodes();
    profile_steps(profile, &(struct step_row){.step = "1"});
    assert_string_equal(words_of(profile, "idle_nodes"), "");

    profile = script_on_four_nodes();
    profile_processes(profile, &(struct process_row){.pid = 9, .comm = "srun"});
    assert_string_equal(words_of(profile, "idle_nodes"), "");

    profile = script_on_four_nodes();
    text_set(&profile->state, "running");
    assert_string_equal(words_of(profile, "idle_nodes"), "");
}

static struct profile *refused_at(int64_t port)
{
    struct profile *profile = four_readers(1);
    struct process_row *process = profile_processes(profile, &(struct process_row){.pid = 9});
    struct flow_row key = {
        .role = "client", .local = "127.0.0.1", .remote = "127.0.0.1", .rank = NONE, .port = port};

    process->time.sleep_us = 90 * US_PER_S;
    process->counters.net.failed_connects = profile_flows(profile, &key)->traffic.failed_connects =
        20;
    return profile;
}

UNIT_TEST(what_mpi_does_as_it_starts_is_no_flaw)
{
    struct profile *profile = four_readers(5);
    struct directory_row *libraries =
        profile_directories(profile, &(struct directory_row){.path = "/opt/openmpi"});

    table_clear(&profile->files);
    libraries->file_count = libraries->use.opens = libraries->use.read_bytes = 5000;
    libraries->use.metadata_ns = 20 * NS_PER_S;

    struct profile *data_files = profile_copy(profile);
    libraries->use.mapped_bytes = 1 << 30;
    expect(profile, "healthy");
    expect(data_files, "file_flood 5");

    expect(refused_at(6000), "healthy");
    expect(refused_at(5432), "failed_connects 20");
}

/* Four ranks compute, but from 40 s until `until_s` they are in MPI, bar `sleepers` of them. */
static struct profile *pausing(int64_t until_s, int sleepers, int exit_code)
{
    struct profile *profile = four_readers(1);

    profile->job.exit_code = exit_code;
    for (int64_t second = 0; second < RUN_S; second++) {
        int64_t asleep = second >= 40 && second < until_s ? sleepers : 0;
        const char *metric = second >= 40 && second < until_s ? "mpi_us" : "compute_us";

        series_add(profile_job_series(profile, "cpu_us"), second * US_PER_S,
                   (4 - asleep) * US_PER_S);
        series_add(profile_job_series(profile, metric), second * US_PER_S, (4 - asleep) * US_PER_S);
        series_add(profile_job_series(profile, "sleep_us"), second * US_PER_S, asleep * US_PER_S);
    }
    return profile;
}

UNIT_TEST(a_phase_of_messaging_is_no_stall)
{
    expect(pausing(70, 0, 0), "healthy");
    expect(pausing(RUN_S, 0, 0), "healthy");
    expect(pausing(70, 1, 0), "stall 30");
    expect(pausing(RUN_S, 0, 143), "stall 60");
}

UNIT_TEST(running_out_of_memory_comes_first)
{
    struct profile *profile = four_readers(10);

    profile_nodes(profile, &(struct node_row){.node = "n1"})->stats.step.oom_kills = 1;
    expect(profile, "out_of_memory, small_io 10");
}

UNIT_TEST(only_a_count_from_a_lower_bound_says_at_least)
{
    static const char *const starts[] = {"10,000 small reads", "At least 10,000 small reads"};
    struct config config;

    config_set_defaults(&config);
    for (int incomplete = 0; incomplete < 2; incomplete++) {
        struct profile *profile = new_job();

        add_rank(profile, "0", 0, 80, 10);
        add_small_reads(profile, 0, 10)->row.lower_bound = incomplete;
        profile_files(profile, &(struct file_row){.path = "/unrelated"})->row.lower_bound = true;
        profile_finish(profile);
        findings_evaluate(profile, &config.findings, NULL);

        const char *message = ((const struct finding_row *)profile->findings.rows)->message;
        assert_int_equal(profile->findings.rows->lower_bound, incomplete);
        assert_memory_equal(message, starts[incomplete], strlen(starts[incomplete]));
        profile_destroy(profile);
    }
}

UNIT_TEST(a_misspelt_rule_cannot_be_disabled)
{
    struct error error;

    assert_int_equal(
        findings_check_config(&(struct findings_config){.disabled = "stall, small_io"}, &error), 0);
    assert_int_equal(
        findings_check_config(&(struct findings_config){.disabled = "stall smal_io"}, &error), -1);
    assert_contains(error.text, "'smal_io'; the nearest is 'small_io'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_lose_their_time_in_parallel),
        cmocka_unit_test(what_cost_little_stays_quiet),
        cmocka_unit_test(one_loss_is_claimed_once),
        cmocka_unit_test(one_ranks_loss_is_not_averaged_away),
        cmocka_unit_test(calls_that_the_hooks_missed_are_costed_by_the_sampler),
        cmocka_unit_test(waiting_for_a_cpu_inside_a_call_is_not_the_calls_cost),
        cmocka_unit_test(a_log_without_times_gets_no_invented_cost),
        cmocka_unit_test(a_slow_file_system_is_blamed_rather_than_its_victim),
        cmocka_unit_test(larger_calls_may_rightly_take_longer),
        cmocka_unit_test(waiting_for_a_slow_rank_is_not_communication),
        cmocka_unit_test(launches_are_not_compared_with_each_other),
        cmocka_unit_test(healthy_has_to_be_earned),
        cmocka_unit_test(a_crashed_step_is_named_though_the_script_succeeded),
        cmocka_unit_test(what_was_not_seen_is_not_healthy),
        cmocka_unit_test(a_costly_note_is_not_healthy),
        cmocka_unit_test(reading_back_what_was_written_is_not_rereading),
        cmocka_unit_test(nodes_without_a_step_are_idle_unless_steps_went_unprofiled),
        cmocka_unit_test(what_mpi_does_as_it_starts_is_no_flaw),
        cmocka_unit_test(a_phase_of_messaging_is_no_stall),
        cmocka_unit_test(running_out_of_memory_comes_first),
        cmocka_unit_test(only_a_count_from_a_lower_bound_says_at_least),
        cmocka_unit_test(a_misspelt_rule_cannot_be_disabled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
