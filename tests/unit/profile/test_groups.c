#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "tests/unit/profile/samples.h"
#include "tests/unit/unit.h"

enum {
    SLOW_RANK = 2345
};

static struct profile *node_part(int index, int nodes, int ranks_each)
{
    struct profile *part = profile_create();
    char *name = xasprintf("n%04d", index);

    profile_launches(part, &(struct launch_row){.launch = "0"})->size = nodes * ranks_each;
    profile_nodes(part, &(struct node_row){.node = name})->counters.net.retransmits = index == 77;
    series_add(profile_node_series(part, name, "cpu_us"), 100 * US_PER_S, 1);
    for (int r = index * ranks_each; r < (index + 1) * ranks_each; r++) {
        struct rank_row *rank = profile_ranks(part, &(struct rank_row){.launch = "0", .rank = r});

        rank->time.compute_us = r == SLOW_RANK ? 9 * US_PER_S : US_PER_S;
        text_set(&rank->node, name);
        series_add(profile_rank_series(part, "0", r, "compute_us"), 100 * US_PER_S, 1);
    }
    free(name);
    return part;
}

static struct profile *merged_job(int nodes, int ranks_each)
{
    struct profile *job = profile_create();

    for (int i = 0; i < nodes; i++)
        profile_merge(job, node_part(i * 7 % nodes, nodes, ranks_each));
    profile_finish(job);
    return job;
}

UNIT_TEST(up_to_the_limit_every_rank_has_its_row)
{
    struct profile *job = merged_job(8, 128);

    assert_int_equal(table_count(&job->ranks), 1024);
    assert_int_equal(job->groups.rows.rank_span, 1);
    assert_int_equal(table_count(&job->rank_outliers), 0);
    assert_int_equal(job->groups.series.rank_span, 16);
    profile_destroy(job);
}

UNIT_TEST(a_large_job_keeps_its_totals_and_its_outliers)
{
    enum {
        NODES = 1200,
        RANKS = 4 * NODES
    };
    struct profile *job = merged_job(NODES, 4);
    int64_t next_rank = 0, compute_us = 0, nodes = 0, in_series = 0;

    TABLE_FOR_EACH (const struct rank_row, group, &job->ranks) {
        assert_int_equal(group->rank, next_rank);
        next_rank += group->members;
        compute_us += group->time.compute_us;
    }
    TABLE_FOR_EACH (const struct node_row, group, &job->nodes)
        nodes += group->members;
    TABLE_FOR_EACH (const struct series_row, series, &job->series)
        in_series += series_total(&series->slots);
    assert_int_equal(table_count(&job->ranks), RANKS / 8);
    assert_int_equal(next_rank, RANKS);
    assert_int_equal(compute_us, (RANKS + 8) * US_PER_S);
    assert_int_equal(nodes, NODES);
    assert_string_equal(((struct node_row *)job->nodes.rows)->node, "n000?");
    assert_int_equal(in_series, NODES + RANKS);
    assert_in_range(table_count(&job->series), 2, 2 * GROUPS_MAX_SERIES);

    const struct launch_row *launch = (struct launch_row *)job->launches.rows;
    assert_int_equal(launch->compute_ns.count, RANKS);
    assert_int_equal(launch->compute_ns.max, 9 * NS_PER_S);

    const struct rank_row *slow =
        table_find(&job->rank_outliers, &(struct rank_row){.launch = "0", .rank = SLOW_RANK});
    assert_non_null(slow);
    assert_string_equal(slow->node, "n0586");
    assert_int_equal(slow->time.compute_us, 9 * US_PER_S);
    assert_non_null(table_find(&job->node_outliers, &(struct node_row){.node = "n0077"}));
    profile_destroy(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(up_to_the_limit_every_rank_has_its_row),
        cmocka_unit_test(a_large_job_keeps_its_totals_and_its_outliers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
