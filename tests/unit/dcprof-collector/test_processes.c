/* A step's processes and ranks, from made-up forks, execs and exits. */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/wait.h>

#include "daemon/collector/ending.h"
#include "daemon/collector/part.h"
#include "daemon/collector/process.h"
#include "daemon/collector/step_lifecycle.h"
#include "tests/unit/dcprof-collector/fake_collector.h"

enum {
    TASK = 1,
    MANY = 5000, /* far more ended processes than are kept */
    FIRST_OF_MANY = 100,
};

#define OPEN_MPI(rank)                                                     \
    ENVIRONMENT([VARIABLE_OMPI_RANK] = (rank), [VARIABLE_OMPI_SIZE] = "2", \
                [VARIABLE_PMIX_NAMESPACE] = "job")

static struct config config;
static struct step *step;
static struct process *task;
static struct profile *part;

static int begin(void **state)
{
    (void)state;
    step = fake_step(fake_collector_create(&config, NULL), LAYER_NET);
    task = step_add_task(step, TASK, TASK, 0);
    fake_exec(step, TASK, "sh", NULL);
    part = NULL;
    return 0;
}

static int end(void **state)
{
    (void)state;
    profile_destroy(part);
    fake_collector_destroy(step->collector);
    return 0;
}

static struct process *run(uint64_t parent, uint64_t id, const char *comm,
                           const char *const environment[RANK_VARIABLES])
{
    struct process *process = fake_fork(step, parent, id);

    fake_exec(step, id, comm, environment);
    return process;
}

static void run_many_briefly(void)
{
    for (int id = FIRST_OF_MANY; id < FIRST_OF_MANY + MANY; id++) {
        fake_fork(step, TASK, id);
        fake_exit(step, id, 10, 0);
    }
}

static int64_t total_cpu_us(void)
{
    part = part_build(step, PART_FINAL);
    return counters_cpu_us(&part->totals.counters);
}

UNIT_TEST(an_unknown_process_counts_in_the_remainder)
{
    assert_null(step_find_process(step, 9));
    assert_ptr_equal(step_process(step, 9), step->remainder);
    fake_exit(step, 9, 70, 0);
    assert_int_equal(HASH_COUNT(step->processes), 1);
    assert_int_equal(step->running_processes, 1);
    assert_int_equal(total_cpu_us(), 70);
}

UNIT_TEST(usage_that_did_not_fit_in_the_ring_is_counted_once)
{
    step->shared->spilled[USAGE_RUN_NS] = 40000;
    collector_collect(step->collector);
    collector_collect(step->collector);
    assert_int_equal(total_cpu_us(), 40);
}

UNIT_TEST(user_and_system_time_add_up_and_never_fall)
{
    struct usage_event event = {.header.process = TASK};
    const struct usage_counters *usage = &task->counters.usage;

    event.increase[USAGE_RUN_NS] = 1000000;
    process_add_usage(step, &event);
    assert_int_equal(usage->cpu_user_us, 1000);
    event.increase[USAGE_SYSTEM_TICKS_NS] = 4000000;
    process_add_usage(step, &event);
    assert_int_equal(usage->cpu_user_us, 1000);
    assert_int_equal(usage->cpu_system_us, 1000);
}

UNIT_TEST(a_step_is_full_while_it_has_max_processes)
{
    config.collector.max_processes = 2;
    fake_fork(step, TASK, 2);
    assert_true(step->shared->full);
    fake_exit(step, 2, 0, 0);
    assert_false(step->shared->full);
}

UNIT_TEST(a_process_that_a_scan_misses_has_ended_unless_it_is_newer)
{
    step->collector->scan_count++;
    struct process *newer = fake_fork(step, TASK, 2);

    processes_end_unseen(step);
    assert_true(known(task->end_us));
    assert_false(known(newer->end_us));
}

UNIT_TEST(retiring_frees_old_processes_and_keeps_their_figures)
{
    run_many_briefly();
    assert_non_null(step_find_process(step, FIRST_OF_MANY)); /* an event frees none */
    processes_retire(step->collector);
    assert_null(step_find_process(step, FIRST_OF_MANY));
    assert_non_null(step_find_process(step, FIRST_OF_MANY + MANY - 1));
    assert_ptr_equal(step_find_process(step, TASK), task);
    assert_in_range(HASH_COUNT(step->processes), 2, MANY / 10);

    assert_int_equal(total_cpu_us(), 10 * MANY);
    assert_int_equal(table_count(&part->ranks), 1);
    TABLE_FOR_EACH (const struct rank_row, rank, &part->ranks)
        assert_int_equal(counters_cpu_us(&rank->counters), 10 * MANY);
}

UNIT_TEST(a_process_with_open_connections_is_retired_only_if_too_many_have_ended)
{
    fake_fork(step, TASK, 2)->counters.net.open_connections = 1;
    fake_exit(step, 2, 0, 0);
    config.collector.max_processes = 2 * MANY;
    run_many_briefly();
    processes_retire(step->collector);
    assert_non_null(step_find_process(step, 2));

    config.collector.max_processes = 10;
    for (int id = 2 * MANY; id < 3 * MANY; id++)
        fake_exit(step, fake_fork(step, TASK, id)->id, 0, 0);
    processes_retire(step->collector);
    assert_null(step_find_process(step, 2));
}

UNIT_TEST(a_rank_whose_processes_are_all_retired_keeps_its_row)
{
    step_add_task(step, 2, 2, 1);
    fake_exit(step, 2, 33, 0);
    run_many_briefly();
    processes_retire(step->collector);
    assert_int_equal(HASH_COUNT(step->ranks), 1);
    assert_int_equal(total_cpu_us(), 10 * MANY + 33);
    assert_int_equal(table_count(&part->ranks), 2);
}

UNIT_TEST(the_children_of_a_task_are_part_of_its_rank)
{
    assert_string_equal(task->rank->key.launch, "0");
    assert_ptr_equal(run(TASK, 2, "gzip", NULL)->rank, task->rank);
}

UNIT_TEST(a_task_that_runs_mpirun_is_no_rank_and_what_mpirun_starts_are)
{
    struct process *mpirun = run(TASK, 2, "mpirun", NULL);
    struct process *first = run(2, 3, "app", OPEN_MPI("0"));
    struct process *second = run(2, 4, "app", OPEN_MPI("1"));

    assert_null(task->rank);
    assert_null(mpirun->rank);
    assert_int_equal(second->rank->key.number, 1);
    assert_int_equal(second->rank->launch_size, 2);
    assert_contains(first->rank->key.launch, "mpirun-");
    assert_string_equal(first->rank->key.launch, second->rank->key.launch);
    assert_ptr_equal(run(4, 5, "gzip", OPEN_MPI("1"))->rank, second->rank);
    total_cpu_us();
    assert_int_equal(table_count(&part->ranks), 2);
}

UNIT_TEST(a_wrappers_retired_processes_keep_their_time_and_lose_their_rank)
{
    run_many_briefly();
    processes_retire(step->collector);
    run(TASK, 2, "mpirun", NULL);
    assert_int_equal(total_cpu_us(), 10 * MANY);
    assert_int_equal(table_count(&part->ranks), 0);
    TABLE_FOR_EACH (const struct process_row, row, &part->processes)
        assert_false(known(row->rank));
}

UNIT_TEST(a_task_that_has_used_mpi_stays_a_rank_when_it_runs_a_launcher)
{
    task->rank->time.mpi_us = 1000000;
    assert_null(run(TASK, 2, "mpirun", NULL)->rank);
    assert_non_null(task->rank);
}

UNIT_TEST(a_crash_is_traced_through_the_launcher_and_the_shell)
{
    const struct task_failure *failure = &step->profile->job.ending.first_failure;

    run(TASK, 2, "mpirun", NULL);
    run(2, 3, "app", OPEN_MPI("0"));
    run(2, 4, "app", OPEN_MPI("1"));
    fake_exit(step, 4, 0, W_EXITCODE(0, SIGSEGV));
    fake_exit(step, 3, 0, W_EXITCODE(0, SIGTERM));
    fake_exit(step, 2, 0, W_EXITCODE(1, 0));
    fake_exit(step, TASK, 0, W_EXITCODE(1, 0));
    ending_finish_step(step, SLURM_STATE_RUNNING);
    assert_int_equal(failure->rank, 1);
    assert_string_equal(failure->signal, "SIGSEGV");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(an_unknown_process_counts_in_the_remainder),
        TEST(usage_that_did_not_fit_in_the_ring_is_counted_once),
        TEST(user_and_system_time_add_up_and_never_fall),
        TEST(a_step_is_full_while_it_has_max_processes),
        TEST(a_process_that_a_scan_misses_has_ended_unless_it_is_newer),
        TEST(retiring_frees_old_processes_and_keeps_their_figures),
        TEST(a_process_with_open_connections_is_retired_only_if_too_many_have_ended),
        TEST(a_rank_whose_processes_are_all_retired_keeps_its_row),
        TEST(the_children_of_a_task_are_part_of_its_rank),
        TEST(a_task_that_runs_mpirun_is_no_rank_and_what_mpirun_starts_are),
        TEST(a_wrappers_retired_processes_keep_their_time_and_lose_their_rank),
        TEST(a_task_that_has_used_mpi_stays_a_rank_when_it_runs_a_launcher),
        TEST(a_crash_is_traced_through_the_launcher_and_the_shell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
