#include <stdatomic.h>

#include "lib/util/clock.h"
#include "server/notifier.h"
#include "tests/unit/unit.h"

enum {
    SLEEPERS = 24,
    ROUNDS = 200,
    PATIENCE_S = 60,
};

static struct notifier started_round, woken;
static atomic_int started, overslept;

/* Every third gives up again and again, and so leaves from anywhere in the queue. */
static void *follow(void *unused)
{
    bool restless = started++ % 3 == 0;

    for (uint64_t round = 0; round < ROUNDS; round++) {
        int64_t deadline_us = clock_monotonic_us() + PATIENCE_S * US_PER_S;

        while (!notifier_wait(&started_round, round,
                              restless ? clock_monotonic_us() + 50 : deadline_us))
            ;
        overslept += clock_monotonic_us() >= deadline_us;
        notifier_notify(&woken);
    }
    return unused;
}

UNIT_TEST(each_notification_wakes_every_sleeper)
{
    pthread_t threads[SLEEPERS];

    for (int i = 0; i < SLEEPERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, follow, NULL), 0);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        notifier_notify(&started_round);
        for (uint64_t count; (count = notifier_count(&woken)) < round * SLEEPERS;)
            assert_true(notifier_wait(&woken, count, clock_monotonic_us() + PATIENCE_S * US_PER_S));
        assert_int_equal(overslept, 0);
    }
    for (int i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_notification_wakes_every_sleeper)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
