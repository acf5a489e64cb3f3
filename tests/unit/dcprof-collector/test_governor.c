/* The policy of the syscall hooks against simulated jobs, on a clock that moves in ticks. */
#include "daemon/collector/syscall_hooks/policy.h"
#include "tests/unit/unit.h"

#define MS INT64_C(1000000)
#define S (1000 * MS)

enum {
    CPUS = 4,
    BUSY_CPU = 2,
    MEBIBYTE = 1 << 20,
};

static const int64_t tick_ns = 10 * MS, capacity_ns = 200 * MS;

/* What a job does in each tick. */
struct load {
    double cost; /* the share of its CPU that the hooks take while attached */
    int64_t bulk_bytes, tiny_bytes;
    bool exact;
    bool is_in_transfer;
};

static struct {
    struct budget budget;
    struct syscall_policy policy;
    int64_t now_ns, attached_ns, spent_ns, seen_bytes;
    struct load load;
    int64_t decisions;
    struct {
        int64_t time_ns, spent_ns, traced_bytes;
    } untold; /* since the last decision */
} run;

static void start_with_rate(double rate)
{
    run = (typeof(run)){0};
    budget_init(&run.budget, CPUS, rate, capacity_ns, 0);
    syscall_policy_init(&run.policy, &run.budget);
}

static int begin(void **state)
{
    (void)state;
    start_with_rate(0.01);
    return 0;
}

static int64_t bytes_under_way(void *unused)
{
    (void)unused;
    return run.load.is_in_transfer ? MEBIBYTE : 0;
}

static void spend(int64_t cost_ns, int64_t now_ns)
{
    budget_advance(&run.budget, (int64_t[CPUS]){[BUSY_CPU] = cost_ns}, now_ns);
}

/* The policy hears of nothing until one of its own alarms goes off. */
static void decide_if_called_for(void)
{
    struct next_decision next = syscall_policy_next(&run.policy);
    int64_t hints = run.budget.allows_hooks ? 0 : run.load.bulk_bytes + run.load.tiny_bytes;

    if (run.untold.time_ns < next.after_ns && run.untold.spent_ns < next.after_spending_ns &&
        hints < syscall_policy_hint_limits(&run.policy).suspected_bytes && !run.load.exact)
        return;
    spend(run.untold.spent_ns, run.now_ns);
    syscall_policy_decide(
        &run.policy, &(struct recent_io){run.untold.traced_bytes, hints, bytes_under_way, NULL},
        run.load.exact);
    run.untold = (typeof(run.untold)){0};
    run.decisions++;
}

static void simulate(int64_t duration_ns, struct load load)
{
    run.load = load;
    for (int64_t until_ns = run.now_ns + duration_ns; run.now_ns < until_ns;) {
        if (run.budget.allows_hooks) {
            int64_t cost_ns = (int64_t)(load.cost * (double)tick_ns);

            run.untold.spent_ns += cost_ns;
            run.untold.traced_bytes += load.bulk_bytes;
            run.spent_ns += cost_ns;
            run.attached_ns += tick_ns;
            run.seen_bytes += load.bulk_bytes;
        }
        run.now_ns += tick_ns;
        run.untold.time_ns += tick_ns;
        decide_if_called_for();
    }
}

static void assert_within_budget(int buckets)
{
    assert_in_range(run.spent_ns, 0, run.now_ns / 100 + buckets * capacity_ns + tick_ns);
}

UNIT_TEST(a_job_within_the_budget_is_never_interrupted)
{
    for (int burst = 0; burst < 10; burst++) {
        simulate(600 * MS, (struct load){.cost = 0.3});
        simulate(60 * S, (struct load){.cost = 0.005});
    }
    assert_int_equal(run.attached_ns, run.now_ns);
}

UNIT_TEST(one_busy_cpu_empties_its_own_bucket)
{
    simulate(790 * MS, (struct load){.cost = 0.26});
    assert_true(run.budget.allows_hooks);
    simulate(20 * MS, (struct load){.cost = 0.26});
    assert_false(run.budget.allows_hooks);
    assert_int_equal(run.policy.drained_cpu, BUSY_CPU);
}

UNIT_TEST(an_endless_storm_is_sampled_within_the_budget)
{
    simulate(300 * S, (struct load){.cost = 0.3});

    int64_t attached_ns = run.attached_ns;
    simulate(300 * S, (struct load){.cost = 0.3});
    assert_true(run.attached_ns > attached_ns + S);
    assert_within_budget(1);
}

UNIT_TEST(endless_file_io_overdraws_once)
{
    simulate(600 * S, (struct load){.cost = 0.3, .bulk_bytes = MEBIBYTE});
    assert_within_budget(2);
    assert_true(run.spent_ns > run.now_ns / 100);
}

UNIT_TEST(tiny_writes_get_no_lasting_credit)
{
    simulate(60 * S, (struct load){.cost = 0.3, .tiny_bytes = MEBIBYTE});
    assert_in_range(run.spent_ns, 0, run.now_ns / 100 + capacity_ns);
}

UNIT_TEST(the_hooks_return_for_good_after_a_storm)
{
    simulate(100 * S, (struct load){.cost = 0.3});
    simulate(9 * S, (struct load){.cost = 0.001});

    int64_t detached_ns = run.now_ns - run.attached_ns;
    simulate(30 * S, (struct load){.cost = 0.001});
    simulate(600 * MS, (struct load){.cost = 0.3});
    assert_int_equal(run.now_ns - run.attached_ns, detached_ns);
}

UNIT_TEST(a_trickle_of_output_does_not_keep_the_hooks_on_trial)
{
    simulate(100 * S, (struct load){.cost = 0.3});
    simulate(40 * S, (struct load){.cost = 0.001, .bulk_bytes = 2048});

    int64_t detached_ns = run.now_ns - run.attached_ns;
    simulate(600 * MS, (struct load){.cost = 0.3});
    assert_int_equal(run.now_ns - run.attached_ns, detached_ns);
}

UNIT_TEST(checkpoints_are_seen_through_an_hour_of_polling)
{
    const int checkpoints = 240;

    for (int i = 0; i < checkpoints; i++) {
        simulate(14500 * MS, (struct load){.cost = 0.2});
        simulate(500 * MS, (struct load){.cost = 0.2, .bulk_bytes = MEBIBYTE});
    }
    assert_in_range(run.seen_bytes / MEBIBYTE, checkpoints * 45, checkpoints * 50);
    assert_within_budget(2);
}

UNIT_TEST(exact_holds_the_hooks_on_and_leaves_no_debt)
{
    simulate(5 * S, (struct load){.cost = 0.3});
    simulate(tick_ns, (struct load){.exact = true});

    int64_t detached_ns = run.now_ns - run.attached_ns;
    simulate(100 * S, (struct load){.cost = 0.5, .exact = true});
    simulate(600 * MS, (struct load){.cost = 0.3});
    assert_int_equal(run.now_ns - run.attached_ns, detached_ns);
}

UNIT_TEST(a_transfer_that_has_yet_to_return_keeps_the_hooks_on)
{
    simulate(1200 * MS, (struct load){.cost = 0.3, .is_in_transfer = true});
    assert_int_equal(run.attached_ns, run.now_ns);
    simulate(60 * S, (struct load){.cost = 0.3, .is_in_transfer = true});
    assert_within_budget(2);
}

UNIT_TEST(decisions_are_rare_whether_calls_are_few_or_endless)
{
    simulate(600 * S, (struct load){.cost = 0.0001});
    assert_in_range(run.decisions, 0, 3);
    simulate(600 * S, (struct load){.cost = 0.3});
    assert_in_range(run.decisions, 1, 600);
}

UNIT_TEST(a_budget_of_nothing_ends_with_the_first_bucket)
{
    start_with_rate(0);
    simulate(3600 * S, (struct load){.cost = 0.3, .bulk_bytes = MEBIBYTE});
    assert_in_range(run.spent_ns, capacity_ns, 2 * capacity_ns + tick_ns);
    assert_in_range(run.decisions, 1, 200);
}

UNIT_TEST(a_new_step_is_traced_at_once_unless_there_is_debt)
{
    simulate(810 * MS, (struct load){.cost = 0.26});
    spend(10 * MS, run.budget.now_ns);
    syscall_policy_admit_step(&run.policy);
    assert_false(run.budget.allows_hooks);
    simulate(7 * S, (struct load){.cost = 0.3});
    assert_false(run.budget.allows_hooks);
    syscall_policy_admit_step(&run.policy);
    assert_true(run.budget.allows_hooks);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, begin)
    const struct CMUnitTest tests[] = {
        TEST(a_job_within_the_budget_is_never_interrupted),
        TEST(one_busy_cpu_empties_its_own_bucket),
        TEST(an_endless_storm_is_sampled_within_the_budget),
        TEST(endless_file_io_overdraws_once),
        TEST(tiny_writes_get_no_lasting_credit),
        TEST(the_hooks_return_for_good_after_a_storm),
        TEST(a_trickle_of_output_does_not_keep_the_hooks_on_trial),
        TEST(checkpoints_are_seen_through_an_hour_of_polling),
        TEST(exact_holds_the_hooks_on_and_leaves_no_debt),
        TEST(a_transfer_that_has_yet_to_return_keeps_the_hooks_on),
        TEST(decisions_are_rare_whether_calls_are_few_or_endless),
        TEST(a_budget_of_nothing_ends_with_the_first_bucket),
        TEST(a_new_step_is_traced_at_once_unless_there_is_debt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
