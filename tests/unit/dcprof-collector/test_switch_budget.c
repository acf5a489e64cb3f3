/* The budget of the scheduler's hooks, on a made-up clock. */
#include "tests/unit/unit.h"

#include "daemon/collector/time/scheduler_policy.h"
#include "lib/util/clock.h"

#define MS INT64_C(1000000)
#define RATE 0.0002
#define BURST_NS (10 * MS)

static struct budget budget;
static struct next_decision next;

static void decide(const int64_t *spent_ns, int64_t now_ns)
{
    budget_advance(&budget, spent_ns, now_ns);
    next = scheduler_policy_decide(&budget);
}

/* What the hooks take of the second of two CPUs in an hour, if they take `share` of it while they
 * are attached and the collector acts `late_ns` after each alarm. */
static int64_t spent_in_an_hour(double share, int64_t late_ns, int *returns)
{
    int64_t now_ns = 0, total_ns = 0;

    *returns = 0;
    budget_init(&budget, 2, RATE, BURST_NS, now_ns);
    while (now_ns < 3600 * NS_PER_S) {
        int64_t spent_ns[2] = {0};

        if (budget.allows_hooks) {
            int64_t pause_ns = (int64_t)((double)budget.levels_ns[1] / share) + late_ns;

            now_ns += pause_ns;
            total_ns += spent_ns[1] = (int64_t)((double)pause_ns * share);
        } else {
            now_ns += next.after_ns;
            ++*returns;
        }
        decide(spent_ns, now_ns);
    }
    return total_ns;
}

UNIT_TEST(a_storm_gets_the_budget_and_no_more_even_from_a_slow_collector)
{
    int64_t allowed_ns = (int64_t)(3600 * RATE * NS_PER_S);
    int returns;

    assert_in_range(spent_in_an_hour(0.12, 0, &returns), allowed_ns, allowed_ns + 2 * BURST_NS);
    assert_in_range(returns, 300, 400);
    assert_in_range(spent_in_an_hour(0.12, 100 * MS, &returns), allowed_ns,
                    allowed_ns + 3 * BURST_NS);
}

UNIT_TEST(the_hooks_stay_while_they_cost_less_than_the_budget)
{
    int returns;

    spent_in_an_hour(0.9 * RATE, 0, &returns);
    assert_int_equal(returns, 0);
}

UNIT_TEST(no_burst_keeps_them_off)
{
    budget_init(&budget, 1, RATE, 0, 0);
    decide((int64_t[]){0}, 3600 * NS_PER_S);
    assert_false(budget.allows_hooks);
    assert_true(next.after_ns > 3600 * NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_storm_gets_the_budget_and_no_more_even_from_a_slow_collector),
        cmocka_unit_test(the_hooks_stay_while_they_cost_less_than_the_budget),
        cmocka_unit_test(no_burst_keeps_them_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
