/* Steps and their quotas. */
#include "tests/unit/unit.h"

#include "daemon/collector/events.h"
#include "daemon/collector/quota.h"
#include "daemon/collector/step_lifecycle.h"
#include "tests/unit/dcprof-collector/fake_collector.h"

static struct config config;
static struct collector *collector;
static struct error error;

static int begin(void **state)
{
    (void)state;
    collector = fake_collector_create(&config, NULL);
    return 0;
}

static int end(void **state)
{
    (void)state;
    fake_collector_destroy(collector);
    return 0;
}

static struct step *step_of_user(uint32_t uid)
{
    return fake_try_step(collector, uid, LAYER_NET, &error);
}

static volatile __s64 *user_quota(const struct step *step, enum shared_table table)
{
    return &collector->maps.users[step->shared->user].of[table];
}

/* As the BPF programs do. */
static void charge(struct step *step, enum shared_table table, int64_t amount)
{
    step->shared->quota_used.of[table] += amount;
    *user_quota(step, table) += amount;
}

UNIT_TEST(the_bpf_programs_see_a_step_until_it_ends)
{
    struct step *step = step_of_user(7);
    volatile struct step_slot *slot = &collector->maps.steps[step->id % STEP_SLOTS];
    uint32_t id = step->id;

    assert_ptr_equal(step_find(collector, id), step);
    assert_true(slot->id == id && slot->uid == 7 && slot->layers == LAYER_NET);
    step_destroy(step);
    assert_null(step_find(collector, id));
    assert_int_equal(slot->id, 0);
}

UNIT_TEST(an_event_of_an_ended_step_does_not_reach_the_next_in_its_slot)
{
    struct step *step = step_of_user(1);
    struct fork_event late = {.header = {5, step->id, .type = PROCESS_FORK}};
    uint32_t slot = step->slot;

    do {
        step_destroy(step);
        step = step_of_user(2);
    } while (step->slot != slot);
    events_handle(collector, &late.header, sizeof late);
    assert_null(step->processes);
}

UNIT_TEST(no_step_gets_the_id_0_or_a_slot_in_use)
{
    struct step *first = step_of_user(1);

    collector->last_step_id = UINT32_MAX;
    assert_int_equal(step_of_user(1)->id, first->id + 1);
}

UNIT_TEST(one_user_cannot_take_every_slot)
{
    int count = 0;

    while (step_of_user(1))
        count++;
    assert_contains(error.text, "of your steps");
    assert_in_range(count, 1, STEP_SLOTS - 1);
    while (step_of_user(2))
        count++;
    assert_int_equal(count, STEP_SLOTS);
    step_destroy(collector->steps);
    assert_non_null(step_of_user(3));
}

UNIT_TEST(a_users_steps_share_a_quota_and_each_releases_its_part)
{
    struct step *first = step_of_user(1), *neighbour = step_of_user(2), *second = step_of_user(1);

    charge(first, SHARED_SOCKETS, 10);
    charge(second, SHARED_SOCKETS, 5);
    charge(neighbour, SHARED_SOCKETS, 100);
    quota_release(first, SHARED_SOCKETS, 3);
    assert_int_equal(*user_quota(second, SHARED_SOCKETS), 12);
    step_destroy(first);
    assert_int_equal(*user_quota(second, SHARED_SOCKETS), 5);
    assert_int_equal(*user_quota(neighbour, SHARED_SOCKETS), 100);
}

UNIT_TEST(a_new_user_starts_with_nothing_charged)
{
    struct step *step = step_of_user(1);

    ++*user_quota(step, SHARED_SOCKETS); /* by a program that raced with the step's end */
    step_destroy(step);
    assert_int_equal(*user_quota(step_of_user(2), SHARED_SOCKETS), 0);
}

UNIT_TEST(handling_an_event_releases_its_room_in_the_ring)
{
    struct step *step = step_of_user(1);

    charge(step, SHARED_EVENT_BYTES, sizeof(struct fork_event));
    fake_fork(step, 1, 2);
    assert_int_equal(*user_quota(step, SHARED_EVENT_BYTES), 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(the_bpf_programs_see_a_step_until_it_ends),
        TEST(an_event_of_an_ended_step_does_not_reach_the_next_in_its_slot),
        TEST(no_step_gets_the_id_0_or_a_slot_in_use),
        TEST(one_user_cannot_take_every_slot),
        TEST(a_users_steps_share_a_quota_and_each_releases_its_part),
        TEST(a_new_user_starts_with_nothing_charged),
        TEST(handling_an_event_releases_its_room_in_the_ring),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
