/* Advice on CPUs and workers, on profiles made by hand. Real jobs are in
 * tests/cluster/test_cpu_advice.py. */
#include <math.h>
#include <stdio.h>

#include "lib/findings/findings.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

#define S(seconds) ((int64_t)((seconds)*US_PER_S))

enum {
    RUN_S = 100,
    NODE_CPUS = 64,
};

static struct node_row *node_of(struct profile *profile)
{
    return profile_nodes(profile, &(struct node_row){.node = "n1"});
}

/* An srun of its own, on one node. */
static struct profile *new_job(int64_t tasks, int64_t cpus_per_task)
{
    static const char *const layers[] = {"net", "time", "node", "io"};
    struct profile *profile = profile_create();
    struct node_wide *all = &node_of(profile)->stats.node_wide;
    struct job *job = &profile->job;

    text_set(&profile->state, "complete");
    text_set(&job->outcome, "completed");
    job->id = job->own_allocation = job->node_count = 1;
    job->start_us = job->exit_code = 0;
    job->end_us = all->elapsed_us = S(RUN_S);
    job->task_count = tasks;
    job->cpus_per_task = cpus_per_task;
    job->cpus = job->cores = node_of(profile)->cpus = tasks * cpus_per_task;
    all->cpu_idle_us = S(RUN_S * NODE_CPUS);
    for (int i = 0; i < 4; i++)
        words_add(&profile->quality.layers, layers[i]);
    return profile;
}

/* It sleeps for what is left of the run. */
static struct time_split split_of(double compute_s, double cpu_wait_s)
{
    return (struct time_split){.compute_us = S(compute_s),
                               .cpu_wait_us = S(cpu_wait_s),
                               .sleep_us = S(RUN_S - compute_s - cpu_wait_s)};
}

static struct rank_row *add_rank(struct profile *profile, int64_t number, struct time_split time,
                                 double cpu_s, const char *cpu_list)
{
    struct rank_row *rank =
        profile_ranks(profile, &(struct rank_row){.launch = "0", .rank = number});

    profile_launches(profile, &(struct launch_row){.launch = "0"})->size = number + 1;
    text_set(&rank->node, "n1");
    text_set(&rank->placement.cpu_list, cpu_list);
    rank->start_us = 0;
    rank->end_us = S(RUN_S);
    rank->time = time;
    rank->counters.usage.cpu_user_us = S(cpu_s);
    record_merge(time_split_columns, &profile->totals.time, &time);
    record_merge(counters_columns, &profile->totals.counters, &rank->counters);
    record_merge(counters_columns, &node_of(profile)->counters, &rank->counters);
    return rank;
}

static void keep_busy(struct profile *profile, int64_t cpus, double seconds)
{
    profile_concurrency(profile, &(struct concurrency_row){.cpus = cpus})->time_us = S(seconds);
}

/* One task that keeps `busy` CPUs busy for `seconds`, and otherwise `rest` of them. */
static struct profile *one_task(int64_t cpus, int64_t busy, double seconds, int64_t rest)
{
    struct profile *profile = new_job(1, cpus);

    add_rank(profile, 0, split_of(rest ? RUN_S : seconds, 0),
             (double)busy * seconds + (double)rest * (RUN_S - seconds), "0-63");
    keep_busy(profile, rest, RUN_S - seconds);
    keep_busy(profile, busy, seconds);
    return profile;
}

static char words[1024];

/* Checks the findings against a list such as "imbalance 10, serial_code --ntasks=1", and destroys
 * the profile. Their messages and advice are left in `words`. */
static void expect(struct profile *profile, const char *expected)
{
    struct buffer found = {0}, text = {0};
    struct config config;

    config_set_defaults(&config);
    profile_finish(profile);
    findings_evaluate(profile, &config.findings, NULL);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        buffer_printf(&found, "%s%s", found.length ? ", " : "", finding->id);
        if (!isnan(finding->seconds_lost))
            buffer_printf(&found, " %.0f", finding->seconds_lost);
        if (!isnan(finding->core_seconds_freed))
            buffer_printf(&found, " frees %.0f", finding->core_seconds_freed);
        for (size_t i = 0; i < finding->options.count; i++)
            buffer_printf(&found, " %s", finding->options.items[i]);
        buffer_printf(&text, "%s %s ", finding->message, finding->advice ? finding->advice : "");
    }
    snprintf(words, sizeof words, "%s", text.data);
    assert_string_equal(found.data, expected);
    buffer_free(&found);
    buffer_free(&text);
    profile_destroy(profile);
}

UNIT_TEST(the_same_mean_has_opposite_advice)
{
    expect(one_task(2, 1, RUN_S, 0), "serial_code frees 100 --cpus-per-task=1");
    expect(one_task(2, 2, 50, 0), "low_cpu_use 50");
}

UNIT_TEST(a_brief_burst_does_not_need_its_cpus)
{
    expect(one_task(16, 8, 1, 4), "idle_cores frees 1200 --cpus-per-task=4");
}

UNIT_TEST(a_parallel_phase_keeps_its_cpus)
{
    expect(one_task(16, 16, 20, 1), "serial_code frees 1200");
    assert_contains(words, "For 80% of the run, only one of its 16 CPUs was busy.");
}

static struct profile *with_two_threads_a_core(int64_t cpus, int64_t asked, int64_t busy)
{
    struct profile *profile = one_task(cpus, busy, RUN_S, 0);

    profile->job.cores = cpus / 2;
    profile->job.cpus_per_task = asked;
    return profile;
}

UNIT_TEST(cpus_are_judged_by_cores)
{
    expect(with_two_threads_a_core(2, 1, 1), "healthy");
    expect(with_two_threads_a_core(16, 16, 8), "healthy");
    expect(with_two_threads_a_core(16, 16, 2), "idle_cores frees 600 --cpus-per-task=4");
    /* With --hint=nomultithread, --cpus-per-task counts cores. */
    expect(with_two_threads_a_core(16, 8, 2), "idle_cores frees 600 --cpus-per-task=2");
}

UNIT_TEST(tasks_that_never_ran_are_given_back)
{
    struct profile *profile = one_task(8, 1, RUN_S, 0);

    profile->job.own_allocation = NONE;
    profile->job.cpus_per_task = 1;
    expect(profile, "serial_code frees 700 --ntasks=1");
}

static struct profile *with_memory_per_cpu(int64_t peak_mib)
{
    struct profile *profile = one_task(4, 1, RUN_S, 0);

    profile->job.memory_per_cpu = 1;
    profile->job.memory_bytes = node_of(profile)->memory_bytes = INT64_C(4000) << 20;
    node_of(profile)->stats.step.peak_memory_bytes = peak_mib << 20;
    return profile;
}

UNIT_TEST(fewer_cpus_do_not_take_the_memory_with_them)
{
    expect(with_memory_per_cpu(100), "serial_code frees 300 --cpus-per-task=1");
    expect(with_memory_per_cpu(2000),
           "serial_code frees 300 --cpus-per-task=1 --mem-per-cpu=4000M");
}

UNIT_TEST(a_run_that_was_cut_short_offers_no_smaller_request)
{
    struct profile *profile = one_task(4, 1, RUN_S, 0);

    text_set(&profile->job.outcome, "timeout");
    expect(profile, "serial_code frees 300");
}

UNIT_TEST(a_neighbour_does_not_hide_an_imbalance)
{
    struct profile *profile = new_job(2, 1);

    for (int rank = 0; rank < 2; rank++) {
        struct time_split time = {
            .compute_us = S(rank ? 10 : 30), .mpi_us = S(rank ? 20 : 0), .cpu_wait_us = S(70)};

        add_rank(profile, rank, time, 30, rank ? "1" : "0");
    }
    expect(profile, "cpu_contention 70, imbalance 10");
}

/* Eight threads on two CPUs, with so much of their time in the OpenMP runtime. */
static struct profile *crowded(int64_t cpus, double spinning_s)
{
    struct profile *profile = new_job(1, cpus);
    struct library_row *runtime =
        profile_libraries(profile, &(struct library_row){.name = "libgomp"});

    add_rank(profile, 0, split_of(25, 75), 2 * RUN_S, "0-1")->placement.has_thread_variable = 1;
    keep_busy(profile, 2, RUN_S);
    text_set(&runtime->kind, "openmp");
    runtime->cpu_us = S(spinning_s);
    profile_libraries(profile, &(struct library_row){.name = "solver"})->cpu_us =
        S(2 * RUN_S - spinning_s);
    return profile;
}

UNIT_TEST(too_many_threads_cost_what_the_advice_saves)
{
    struct profile *whole_node = crowded(2, 0);

    expect(crowded(2, 80), "shared_cores 40 OMP_NUM_THREADS=2");
    expect(crowded(2, 0), "shared_cores 75 --cpus-per-task=8");
    expect(crowded(4, 0), "shared_cores 50");
    assert_contains(words, "The job has 4 there.");
    node_of(whole_node)->stats.node_wide.cpu_idle_us = S(2 * RUN_S);
    expect(whole_node, "shared_cores OMP_NUM_THREADS=2");
}

UNIT_TEST(no_variable_is_offered_against_a_programs_own_option)
{
    struct profile *profile = crowded(2, 80);

    ((struct rank_row *)profile->ranks.rows)->placement.has_thread_variable = 0;
    expect(profile, "shared_cores 40");
}

UNIT_TEST(a_script_is_judged_like_a_rank)
{
    struct profile *profile = crowded(2, 80);
    struct script_row *script =
        profile_scripts(profile, &(struct script_row){.step = "batch", .node = "n1"});

    table_clear(&profile->ranks);
    table_clear(&profile->launches);
    script->time = profile->totals.time;
    script->cpu_us = S(2 * RUN_S);
    script->placement.has_thread_variable = 1;
    text_set(&script->placement.cpu_list, "0-1");
    expect(profile, "shared_cores 40 OMP_NUM_THREADS=2");
}

static struct process_row *add_process(struct profile *profile, int64_t pid, double compute_s,
                                       double timers_s)
{
    struct process_row *process = profile_processes(
        profile, &(struct process_row){.node = "n1", .pid = pid, .comm = "python", .start_us = 0});

    process->parent_pid = pid - 1;
    process->end_us = S(RUN_S);
    process->time = split_of(compute_s, 0);
    process->asleep = (struct sleep_causes){.timers_us = S(timers_s)};
    process->counters.usage.cpu_user_us = S(compute_s);
    return process;
}

/* A main process that computes for 25 s, and its worker. */
static struct profile *with_worker(int64_t cpus, double compute_s, double timers_s,
                                   double joining_s)
{
    struct profile *profile = new_job(1, cpus);

    add_rank(profile, 0, split_of(fmin(RUN_S, 25 + compute_s), 0), 25 + compute_s, "0-63");
    keep_busy(profile, 1, fmin(RUN_S, 25 + compute_s));
    add_process(profile, 10, 25, 0)->asleep.children_us = S(joining_s);
    add_process(profile, 11, compute_s, timers_s);
    return profile;
}

UNIT_TEST(a_loader_is_one_finding_and_keeps_the_cpus)
{
    /* 125 CPU-seconds on two CPUs take 62.5 s. */
    expect(with_worker(2, RUN_S, 0, 0), "starved_main 38");
    assert_contains(words, "Use 2 workers.");
    expect(with_worker(2, 10, 90, 0), "starved_main 75");
    assert_contains(words, "Use 4 workers.");
    expect(with_worker(1, RUN_S, 0, 0), "starved_main 75 --cpus-per-task=5");
}

UNIT_TEST(a_child_that_is_joined_or_takes_turns_is_no_loader)
{
    expect(with_worker(1, RUN_S, 0, 75), "healthy");
    expect(with_worker(1, 75, 0, 0), "healthy");
}

UNIT_TEST(a_scripts_tasks_keep_their_shape_and_their_cores)
{
    struct profile *profile = with_two_threads_a_core(32, 1, 8);

    profile->job.own_allocation = NONE;
    table_clear(&profile->ranks);
    table_clear(&profile->launches);
    expect(profile, "idle_cores frees 800 --ntasks=16");
}

UNIT_TEST(a_launch_with_many_threads_keeps_its_cpus_beside_one_with_many_ranks)
{
    struct profile *profile = new_job(8, 16);
    struct rank_row *threaded =
        profile_ranks(profile, &(struct rank_row){.launch = "1", .rank = 0});

    for (int rank = 0; rank < 8; rank++)
        add_rank(profile, rank, (struct time_split){.compute_us = S(50)}, 50, "0-63")->start_us =
            S(50);
    profile_launches(profile, &(struct launch_row){.launch = "1"})->size = 1;
    threaded->start_us = 0;
    threaded->end_us = S(50);
    threaded->counters.usage.cpu_user_us = S(16 * 50);
    keep_busy(profile, 16, 50);
    keep_busy(profile, 8, 50);
    expect(profile, "healthy");
}

UNIT_TEST(threads_are_shared_out_among_a_pools_processes)
{
    struct profile *threaded = crowded(2, 80), *single = crowded(2, 80);

    for (int i = 0; i < 8; i++) {
        add_process(single, 100 + 2 * i, 25, 0)->time = split_of(25, 75);
        if (i < 2)
            add_process(threaded, 100 + 2 * i, 100, 0)->time = split_of(25, 75);
    }
    expect(threaded, "shared_cores 40 OMP_NUM_THREADS=1");
    expect(single, "shared_cores 40");
    assert_contains(words, "Run no more than 2 processes at once");
}

UNIT_TEST(workers_that_are_not_listed_are_counted)
{
    struct profile *profile = with_worker(8, 10, 90, 0);
    struct process_row *rest = profile_processes(
        profile, &(struct process_row){.pid = NONE, .comm = "python", .start_us = NONE});

    rest->counters.usage.process_count = 30;
    rest->time.sleep_us = rest->asleep.timers_us = S(3 * RUN_S);
    expect(profile, "starved_main 75");
    assert_contains(words, "its 4 workers. Use 16 workers.");
}

UNIT_TEST(more_cpus_are_offered_only_if_they_fit_the_node)
{
    struct profile *small = with_worker(1, RUN_S, 0, 0), *unknown = with_worker(1, RUN_S, 0, 0);
    struct profile *full = with_worker(1, RUN_S, 0, 0);

    node_of(small)->stats.node_wide.cpu_idle_us = S(2 * RUN_S);
    expect(small, "starved_main 38 --cpus-per-task=2");
    node_of(unknown)->stats.node_wide.elapsed_us = NONE;
    expect(unknown, "starved_main 75");
    node_of(full)->stats.node_wide.cpu_idle_us = S(RUN_S);
    expect(full, "healthy, starved_main");
}

UNIT_TEST(a_pipeline_with_a_serial_program_is_a_warning)
{
    expect(one_task(2, 2, 7, 1), "serial_code frees 93");
    expect(one_task(2, 2, 25, 1), "healthy, serial_code frees 75");
}

UNIT_TEST(idle_cores_come_before_a_smaller_loss_of_time)
{
    struct profile *profile = one_task(2, 1, RUN_S, 0);
    struct process_row *commands =
        profile_processes(profile, &(struct process_row){.pid = NONE, .comm = "sh"});

    commands->counters.usage.process_count = 10000;
    commands->counters.usage.cpu_user_us = 0;
    commands->counters.usage.cpu_system_us = S(10);
    expect(profile, "serial_code frees 100 --cpus-per-task=1, process_churn 10");
}

UNIT_TEST(a_loader_feeds_even_a_model_that_takes_no_time)
{
    for (int is_loader = 0; is_loader < 2; is_loader++) {
        struct profile *profile = one_task(1, 1, 5, 0);
        struct process_row *worker = add_process(profile, 11, 5, 95);

        add_process(profile, 10, 0.5, 0);
        text_set(&worker->comm, is_loader ? "pt_data_worker" : "python");
        expect(profile, is_loader ? "starved_main 88" : "low_cpu_use 95");
    }
}

UNIT_TEST(the_verdict_names_a_wait_that_no_rule_reports)
{
    expect(one_task(1, 1, 70, 0), "healthy");
    assert_contains(words, "it computed for 70% of the time, and spent 30% asleep.");
}

UNIT_TEST(the_verdict_says_where_the_cpu_time_went)
{
    struct profile *profile = one_task(1, 1, RUN_S, 0);

    profile_libraries(profile, &(struct library_row){.name = "libblas.so.3"})->cpu_us = S(97);
    profile_libraries(profile, &(struct library_row){.name = "python3"})->cpu_us = S(3);
    expect(profile, "healthy");
    assert_contains(words,
                    "No waiting found: it computed for 100% of the time. Its CPU time went to "
                    "libblas.so.3 (97%); whether that code is efficient was not checked.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_mean_has_opposite_advice),
        cmocka_unit_test(a_brief_burst_does_not_need_its_cpus),
        cmocka_unit_test(a_parallel_phase_keeps_its_cpus),
        cmocka_unit_test(cpus_are_judged_by_cores),
        cmocka_unit_test(tasks_that_never_ran_are_given_back),
        cmocka_unit_test(fewer_cpus_do_not_take_the_memory_with_them),
        cmocka_unit_test(a_run_that_was_cut_short_offers_no_smaller_request),
        cmocka_unit_test(a_neighbour_does_not_hide_an_imbalance),
        cmocka_unit_test(too_many_threads_cost_what_the_advice_saves),
        cmocka_unit_test(no_variable_is_offered_against_a_programs_own_option),
        cmocka_unit_test(a_script_is_judged_like_a_rank),
        cmocka_unit_test(a_loader_is_one_finding_and_keeps_the_cpus),
        cmocka_unit_test(a_child_that_is_joined_or_takes_turns_is_no_loader),
        cmocka_unit_test(a_scripts_tasks_keep_their_shape_and_their_cores),
        cmocka_unit_test(a_launch_with_many_threads_keeps_its_cpus_beside_one_with_many_ranks),
        cmocka_unit_test(threads_are_shared_out_among_a_pools_processes),
        cmocka_unit_test(workers_that_are_not_listed_are_counted),
        cmocka_unit_test(more_cpus_are_offered_only_if_they_fit_the_node),
        cmocka_unit_test(a_pipeline_with_a_serial_program_is_a_warning),
        cmocka_unit_test(idle_cores_come_before_a_smaller_loss_of_time),
        cmocka_unit_test(a_loader_feeds_even_a_model_that_takes_no_time),
        cmocka_unit_test(the_verdict_names_a_wait_that_no_rule_reports),
        cmocka_unit_test(the_verdict_says_where_the_cpu_time_went),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
