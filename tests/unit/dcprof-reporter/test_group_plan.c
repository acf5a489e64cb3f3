/* Nodes that decide alone must arrive at the same groups, and never at a stranger. */
#include <stdio.h>

#include "daemon/reporter/gather/group_plan.h"
#include "tests/unit/unit.h"

static struct error error;

static int plan_for(struct group_plan *plan, const struct site_nodes *site, const char *node_list,
                    const char *node)
{
    struct hostlist step;

    assert_int_equal(hostlist_expand(node_list, &step, &error), 0);
    int status = group_plan_make(plan, site, &step, node, 64, &error);
    hostlist_free(&step);
    return status;
}

static void check_groups(const struct site_nodes *site, size_t count, size_t size)
{
    const struct hostlist step = {site->names.names, count};
    size_t groups = 0, smallest = SIZE_MAX, largest = 0;
    struct group_plan leader, member;

    for (size_t first = 0; first < count; first += leader.count, groups++) {
        assert_int_equal(group_plan_make(&leader, site, &step, step.names[first], size, &error), 0);
        for (size_t i = 0; i < leader.count; i++) {
            group_plan_make(&member, site, &step, step.names[first + i], size, &error);
            assert_int_equal(member.own, i);
            assert_memory_equal(member.nodes, leader.nodes, sizeof leader.nodes);
            assert_string_equal(leader.nodes[i]->name, step.names[first + i]);
        }
        smallest = leader.count < smallest ? leader.count : smallest;
        largest = leader.count > largest ? leader.count : largest;
    }
    size = size < 64 ? size : 64;
    assert_int_equal(groups, (count + size - 1) / size);
    assert_true(largest <= size && largest - smallest <= 1);
}

UNIT_TEST(every_node_agrees_on_the_fewest_equal_groups)
{
    static const struct reporter_config config = {.nodes = "n[1-1000]"};
    struct site_nodes site;

    assert_int_equal(site_nodes_load(&site, &config, &error), 0);
    for (size_t count = 1; count <= 130; count++) {
        check_groups(&site, count, 3);
        check_groups(&site, count, 64);
    }
    check_groups(&site, 1000, 500);
    site_nodes_free(&site);
}

UNIT_TEST(a_users_list_chooses_only_among_the_sites_nodes)
{
    static const struct reporter_config config = {.nodes = "b[1-2],a",
                                                  .node_addresses = "10.0.0.[1-2],a-eth"};
    struct site_nodes site;
    struct group_plan plan;

    assert_int_equal(site_nodes_load(&site, &config, &error), 0);
    assert_int_equal(plan_for(&plan, &site, "a,b2", "b2"), 0);
    assert_string_equal(plan.nodes[0]->address, "a-eth");
    assert_string_equal(plan.nodes[1]->address, "10.0.0.2");

    assert_int_equal(plan_for(&plan, &site, "elsewhere,b2", "b2"), -1);
    assert_contains(error.text, "elsewhere is not among");
    assert_int_equal(plan_for(&plan, &site, "b2,b2", "b2"), -1);
    assert_contains(error.text, "twice");
    assert_int_equal(plan_for(&plan, &site, "a,b1", "b2"), -1);
    assert_contains(error.text, "lacks this node");
    site_nodes_free(&site);
}

UNIT_TEST(addresses_must_match_the_nodes)
{
    static const struct reporter_config config = {.nodes = "n[1-3]", .node_addresses = "h[1-2]"};
    struct site_nodes site;

    assert_int_equal(site_nodes_load(&site, &config, &error), -1);
    assert_contains(error.text, "3 nodes but 2 node_addresses");
    assert_int_equal(site.names.count, 0);
    site_nodes_free(&site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_agrees_on_the_fewest_equal_groups),
        cmocka_unit_test(a_users_list_chooses_only_among_the_sites_nodes),
        cmocka_unit_test(addresses_must_match_the_nodes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
