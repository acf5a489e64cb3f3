/* How the core loads and calls layers, with fake ones in the rows of the real table. */
#include "tests/unit/unit.h"

#include "daemon/collector/events.h"
#include "daemon/collector/part.h"
#include "daemon/collector/step_lifecycle.h"
#include "tests/unit/dcprof-collector/fake_collector.h"

struct fake {
    bool load_fails, begin_fails, is_inapplicable;
    struct buffer calls;
};

static struct config config;
static struct collector *collector;

static struct fake *fake(enum layer layer)
{
    return LAYER_STATE(collector, layer);
}

static void record(void *self, const char *hook)
{
    buffer_printf(&((struct fake *)self)->calls, "%s ", hook);
}

/* Since the last check. */
#define assert_calls(layer, expected)                                 \
    do {                                                              \
        assert_string_equal(fake(layer)->calls.data ?: "", expected); \
        buffer_free(&fake(layer)->calls);                             \
    } while (0)

static bool applies(void *self, const struct step *step)
{
    (void)step;
    return !((struct fake *)self)->is_inapplicable;
}

static int load(void *self, struct collector *given, struct error *error)
{
    (void)given;
    record(self, "load");
    return ((struct fake *)self)->load_fails ? error_set(error, "no hardware") : 0;
}

static void unload(void *self)
{
    buffer_free(&((struct fake *)self)->calls);
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    (void)step;
    record(self, "step_begin");
    return ((struct fake *)self)->begin_fails ? error_set(error, "no room") : 0;
}

static void step_end(void *self, struct step *step)
{
    assert_null(step_find(collector, step->id));
    STEPS_FOR_EACH (other, collector, LAYER_ALL)
        assert_ptr_not_equal(other, step);
    record(self, "step_end");
}

#define PROCESS_HOOK(hook)                                                   \
    static void hook(void *self, struct step *step, struct process *process) \
    {                                                                        \
        (void)step, (void)process;                                           \
        record(self, #hook);                                                 \
    }
PROCESS_HOOK(task_begin)
PROCESS_HOOK(process_begin)
PROCESS_HOOK(process_forget)

static void rank_forget(void *self, struct step *step, struct rank *rank)
{
    (void)step, (void)rank;
    record(self, "rank_forget");
}

static void event(void *self, struct step *step, const struct event_header *header, size_t size)
{
    (void)step, (void)header, (void)size;
    record(self, "event");
}

static void collect(void *self, struct collector *given)
{
    (void)given;
    record(self, "collect");
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    (void)step, (void)part, (void)kind;
    record(self, "fill");
}

#define FAKE(...)                                                                                 \
    {                                                                                             \
        .size = sizeof(struct fake), .applies = applies, .load = load, .unload = unload,          \
        .step_begin = step_begin, .task_begin = task_begin, .step_end = step_end,                 \
        .process_begin = process_begin, .process_forget = process_forget,                         \
        .rank_forget = rank_forget, .event = event, .collect = collect, .fill = fill, __VA_ARGS__ \
    }

static int begin(void **state)
{
    static const struct layer_ops net = FAKE(.loads_in_parallel = true, .needs_members = true),
                                  plain = FAKE(), memory = FAKE(.when_off = "No memory"),
                                  on_hooks = FAKE(.needs_layer = LAYER_SYSCALL_HOOKS);
    static const struct layer_ops *const ops[LAYER_COUNT] = {
        [LAYER_ROW_NET] = &net,       [LAYER_ROW_NODE] = &plain,
        [LAYER_ROW_MEMORY] = &memory, [LAYER_ROW_SYSCALL_HOOKS] = &plain,
        [LAYER_ROW_IO] = &on_hooks,   [LAYER_ROW_SYSCALLS] = &on_hooks,
    };

    (void)state;
    collector = fake_collector_create(&config, ops);
    return 0;
}

static int end(void **state)
{
    (void)state;
    fake_collector_destroy(collector);
    return 0;
}

static bool is_listed_on(const struct step *step, const char *name)
{
    return words_contain(&step->profile->quality.layers, name);
}

static bool is_listed_off(const struct step *step, const char *name)
{
    return words_contain(&step->profile->quality.layers_off, name);
}

static const char *only_blind_spot(const struct step *step)
{
    assert_int_equal(step->profile->quality.blind_spots.count, 1);
    return step->profile->quality.blind_spots.items[0];
}

static void send_event(const struct step *step, enum layer layer)
{
    struct event_header header = {.step = step->id, .layer = layer};

    events_handle(collector, &header, sizeof header);
}

UNIT_TEST(a_layer_is_called_through_the_life_of_a_step)
{
    struct step *step = fake_step(collector, LAYER_NET);

    assert_calls(LAYER_NET, "load step_begin process_begin ");
    step_add_task(step, 1, NONE, 0);
    assert_calls(LAYER_NET, "process_begin task_begin ");
    send_event(step, LAYER_NET);
    collector_collect(collector);
    profile_destroy(part_build(step, PART_FINAL));
    assert_calls(LAYER_NET, "event collect fill ");
    step_destroy(step);
    assert_calls(LAYER_NET, "process_forget rank_forget process_forget step_end ");
    collector_collect(collector);
    assert_calls(LAYER_NET, "");
}

UNIT_TEST(a_layer_loads_once_and_collects_once_for_all_steps)
{
    fake_step(collector, LAYER_NET);
    fake_step(collector, LAYER_NET);
    collector_collect(collector);
    assert_calls(LAYER_NET, "load step_begin process_begin step_begin process_begin collect ");
}

UNIT_TEST(a_layer_hears_nothing_of_a_step_that_did_not_ask_for_it)
{
    struct step *step = fake_step(collector, LAYER_NODE);

    send_event(step, LAYER_NET);
    collector_collect(collector);
    assert_calls(LAYER_NET, "");
    assert_calls(LAYER_NODE, "load step_begin process_begin collect ");
    assert_true(is_listed_on(step, "node") && is_listed_off(step, "net"));
    assert_int_equal(step->profile->quality.blind_spots.count, 0);
}

UNIT_TEST(a_layer_that_does_not_load_is_a_blind_spot_and_is_tried_again)
{
    fake(LAYER_NET)->load_fails = true;
    struct step *first = fake_step(collector, LAYER_NET | LAYER_NODE);

    assert_string_equal(only_blind_spot(first), "The net layer is off: no hardware.");
    assert_true(is_listed_off(first, "net") && is_listed_on(first, "node"));
    assert_int_equal(first->shared->layers, LAYER_NODE | LAYER_MEMORY);
    assert_calls(LAYER_NET, ""); /* `unload` has cleared them */

    fake(LAYER_NET)->load_fails = false;
    assert_true(is_listed_on(fake_step(collector, LAYER_NET), "net"));
    assert_false(first->layers & LAYER_NET);
}

UNIT_TEST(a_layer_that_fails_to_begin_is_not_called_again_for_that_step)
{
    fake(LAYER_NET)->begin_fails = true;
    struct step *step = fake_step(collector, LAYER_NET);

    assert_string_equal(only_blind_spot(step), "The net layer is off: no room.");
    step_destroy(step);
    assert_calls(LAYER_NET, "load step_begin ");
}

UNIT_TEST(a_layer_that_does_not_apply_is_silent_and_is_not_loaded)
{
    fake(LAYER_NODE)->is_inapplicable = true;
    struct step *asking = fake_step(collector, LAYER_NODE | LAYER_NET);
    struct step *other = fake_step(collector, LAYER_NET);

    assert_calls(LAYER_NODE, "");
    assert_int_equal(asking->layers, LAYER_NET);
    assert_false(is_listed_on(asking, "node") || is_listed_off(asking, "node"));
    assert_false(is_listed_off(other, "node"));
    assert_int_equal(asking->profile->quality.blind_spots.count, 0);
}

UNIT_TEST(an_internal_layer_comes_with_others_and_has_no_name)
{
    struct step *step = fake_step(collector, LAYER_IO);
    const struct quality *quality = &step->profile->quality;

    assert_int_equal(step->layers, LAYER_IO | LAYER_SYSCALL_HOOKS);
    assert_int_equal(quality->layers.count + quality->layers_off.count,
                     __builtin_popcount(LAYER_ALL));
    assert_int_equal(fake_step(collector, LAYER_MEMORY)->layers, 0);
    assert_int_equal(layer_named("memory"), 0);

    fake(LAYER_MEMORY)->begin_fails = true;
    step = fake_step(collector, LAYER_NODE);
    assert_int_equal(step->layers, LAYER_NODE);
    assert_string_equal(only_blind_spot(step), "No memory: no room.");
}

UNIT_TEST(a_layer_is_off_for_the_reason_of_the_one_that_it_needs)
{
    fake(LAYER_SYSCALL_HOOKS)->load_fails = true;
    struct step *step = fake_step(collector, LAYER_SYSCALLS);

    assert_int_equal(step->layers, 0);
    assert_string_equal(only_blind_spot(step), "The syscalls layer is off: no hardware.");
}

UNIT_TEST(without_the_process_tracker_only_some_layers_work)
{
    struct shared_maps maps = collector->maps;

    collector->maps = (struct shared_maps){0};
    struct step *step = fake_step(collector, LAYER_NET | LAYER_NODE);
    collector->maps = maps;

    assert_true(is_listed_on(step, "node"));
    assert_contains(only_blind_spot(step), "net layer is off: it needs the process programs");
    assert_false(known(step->remainder->counters.usage.cpu_user_us));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(a_layer_is_called_through_the_life_of_a_step),
        TEST(a_layer_loads_once_and_collects_once_for_all_steps),
        TEST(a_layer_hears_nothing_of_a_step_that_did_not_ask_for_it),
        TEST(a_layer_that_does_not_load_is_a_blind_spot_and_is_tried_again),
        TEST(a_layer_that_fails_to_begin_is_not_called_again_for_that_step),
        TEST(a_layer_that_does_not_apply_is_silent_and_is_not_loaded),
        TEST(an_internal_layer_comes_with_others_and_has_no_name),
        TEST(a_layer_is_off_for_the_reason_of_the_one_that_it_needs),
        TEST(without_the_process_tracker_only_some_layers_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
