#include "lib/util/alloc.h"
#include "lib/wire/step_message.h"
#include "spank/policy.h"
#include "tests/unit/unit.h"

static struct error error;

static struct profile_request parsed(const char *list)
{
    struct profile_request request;

    assert_int_equal(request_parse(list, &request, &error), 0);
    return request;
}

UNIT_TEST(a_list_without_layers_asks_for_all)
{
    assert_int_equal(parsed("").layers, LAYER_ALL);
    assert_int_equal(parsed("quiet,exact").layers, LAYER_ALL);
    assert_int_equal(parsed("net,,io,net").layers, LAYER_NET | LAYER_IO);
}

UNIT_TEST(switches_are_read)
{
    struct profile_request plain = parsed("net"), all = parsed("exact,quiet,off,interval=2.5");

    assert_false(plain.exact || plain.quiet || plain.off);
    assert_true(plain.interval_s == 5);
    assert_true(all.exact && all.quiet && all.off && all.interval_s == 2.5);
}

UNIT_TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"nte", "did you mean 'net'?"},
        {"intervall=3", "did you mean 'interval'?"},
        {"gpu", "unknown word 'gpu'; choose from"},
        {"=3", "unknown word ''"},
        {"interval", "interval takes"},
        {"interval=nan", "interval takes"},
        {"interval=5s", "interval takes"},
        {"interval=-1", "interval takes"},
        {"net=1", "'net' takes no value"},
    };
    struct profile_request request;
    char endless[300] = "";

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(request_parse(cases[i][0], &request, &error), -1);
        assert_contains(error.text, cases[i][1]);
    }
    memset(endless, ',', sizeof endless - 1);
    assert_int_equal(request_parse(endless, &request, &error), -1);
}

UNIT_TEST(exact_needs_the_whole_node_unless_the_site_says_otherwise)
{
    static struct config config;
    struct policy_subject root = {.uid = 0, .partition = ""};
    struct profile_request request = parsed("exact,interval=0.1");

    config_set_defaults(&config);
    assert_int_equal(policy_apply(&config.plugin, &root, &request, &error), 0);
    assert_false(request.exact);
    assert_true(request.interval_s == 1);

    request = parsed("exact");
    root.has_whole_node = true;
    policy_apply(&config.plugin, &root, &request, &error);
    assert_true(request.exact);

    strcpy(config.plugin.exact, "nobody-at-all root");
    root.has_whole_node = false;
    policy_apply(&config.plugin, &root, &request, &error);
    assert_true(request.exact);
}

UNIT_TEST(a_partition_overrides_the_default)
{
    static struct plugin_config site = {.default_layers = "gpu:time net,io debug:off"};
    struct profile_request request;

    policy_default(&site, "main", &request, &error);
    assert_true(request.layers == (LAYER_NET | LAYER_IO) && request.quiet && !request.off);
    policy_default(&site, "gpu", &request, &error);
    assert_int_equal(request.layers, LAYER_TIME);
    policy_default(&site, "debug", &request, &error);
    assert_true(request.off);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_without_layers_asks_for_all),
        cmocka_unit_test(switches_are_read),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(exact_needs_the_whole_node_unless_the_site_says_otherwise),
        cmocka_unit_test(a_partition_overrides_the_default),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
