#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "tests/unit/profile/samples.h"
#include "tests/unit/unit.h"

/* One end of a connection. Node nK has the address 10.0.0.K. */
struct end {
    struct profile *profile; /* NULL outside the job */
    int node;
    const char *launch;
    int64_t rank;
};

static void add_end(struct end self, struct end peer, const char *role, int64_t port, int64_t sent,
                    int64_t received)
{
    if (!self.profile)
        return;

    bool loopback = self.node == peer.node;
    char *node = xasprintf("n%d", self.node);
    char *local = loopback ? xstrdup("127.0.0.1") : xasprintf("10.0.0.%d", self.node);
    char *remote = loopback ? xstrdup("127.0.0.1") : xasprintf("10.0.0.%d", peer.node);
    struct flow_row key = {.node = node,
                           .launch = self.launch,
                           .rank = self.rank,
                           .role = role,
                           .local = local,
                           .remote = remote,
                           .port = port};
    struct traffic *traffic = &profile_flows(self.profile, &key)->traffic;

    value_add(&traffic->connections, 1);
    value_add(&traffic->tx_bytes, sent);
    value_add(&traffic->rx_bytes, received);
    free(node);
    free(local);
    free(remote);
}

static void talk(struct end client, struct end server, int64_t port, int64_t up, int64_t down)
{
    add_end(client, server, "client", port, up, down);
    add_end(server, client, "server", port, down, up);
}

static int64_t bytes_between(const struct profile *profile, const char *launch, int64_t from,
                             int64_t to)
{
    int64_t bytes = 0;

    TABLE_FOR_EACH (const struct link_row, link, &profile->links)
        if (text_equal(link->from_launch, launch) && link->from_rank == from && link->to_rank == to)
            bytes += link->bytes;
    return bytes;
}

/* Like Open MPI, each launch listens on the same ports on every node, in no fixed order. */
UNIT_TEST(the_matrix_is_exact_in_any_order)
{
    enum {
        NODES = 4,
        RANKS = 12
    };
    static const char *const launches[] = {"a", "b"};

    for (unsigned seed = 1; seed <= 30; seed++) {
        struct profile *nodes[NODES];
        int64_t truth[2][RANKS][RANKS] = {0};

        sample_seed(seed);
        for (int n = 0; n < NODES; n++)
            nodes[n] = profile_create();
        for (int i = 0; i < 200; i++) {
            int64_t l = sample_below(2), a = sample_below(RANKS), b = sample_below(RANKS);
            int64_t up = sample_below(1 << 30), down = sample_below(3);

            talk((struct end){nodes[a / 3], (int)a / 3, launches[l], a},
                 (struct end){nodes[b / 3], (int)b / 3, launches[l], b}, 1024 + (b + l) % 3, up,
                 down);
            truth[l][a][b] += up;
            truth[l][b][a] += down;
        }
        for (int n = 0; n < NODES; n++)
            nodes[n] = sample_via_part(nodes[n]);

        struct profile *job = sample_merge_randomly(nodes, NODES);
        profile_finish(job);
        for (int l = 0; l < 2; l++)
            for (int a = 0; a < RANKS; a++)
                for (int b = 0; b < RANKS; b++)
                    assert_int_equal(bytes_between(job, launches[l], a, b), truth[l][a][b]);
        assert_int_equal(table_count(&job->endpoints), 0);
        profile_destroy(job);
    }
}

UNIT_TEST(ends_in_different_steps_are_joined_in_the_job)
{
    struct profile *batch = profile_create(), *step = profile_create(), *job = profile_create();

    talk((struct end){step, 2, "m", 1}, (struct end){batch, 1, "m", 0}, 1024, 70, 9);
    profile_finish(step);
    profile_finish(batch);
    assert_string_equal(((struct endpoint_row *)step->endpoints.rows)->remote, "10.0.0.1:1024");

    profile_add_step(job, step);
    profile_add_step(job, batch);
    profile_finish(job);
    assert_int_equal(bytes_between(job, "m", 1, 0), 70);
    assert_int_equal(bytes_between(job, "m", 0, 1), 9);
    assert_int_equal(table_count(&job->endpoints), 0);
    profile_destroy(job);
}

UNIT_TEST(a_stranger_on_a_job_node_stays_outside)
{
    struct profile *job = profile_create();
    struct end server = {job, 1, "0", 0};

    talk((struct end){job, 2, "0", 1}, server, 80, 100, 10);
    talk((struct end){NULL, 2, NULL, NONE}, server, 80, 5000, 500);
    profile_finish(job);
    profile_finish(job);

    const struct endpoint_row *stranger = (struct endpoint_row *)job->endpoints.rows;
    assert_int_equal(bytes_between(job, "0", 1, 0), 100);
    assert_int_equal(table_count(&job->endpoints), 1);
    assert_string_equal(stranger->remote, "10.0.0.2");
    assert_int_equal(stranger->traffic.rx_bytes, 5000);
    assert_int_equal(stranger->traffic.tx_bytes, 500);
    profile_destroy(job);
}

UNIT_TEST(a_shared_port_is_resolved_only_where_that_is_certain)
{
    for (int clients = 1; clients <= 2; clients++) {
        struct profile *job = profile_create();

        talk((struct end){job, 2, "0", 2}, (struct end){job, 1, "0", 0}, 80, 30, 0);
        talk((struct end){job, 2, "0", 1 + clients}, (struct end){job, 1, "0", 1}, 80, 4, 0);
        profile_finish(job);
        assert_int_equal(bytes_between(job, "0", 2, 0), clients == 1 ? 30 : 0);
        assert_int_equal(bytes_between(job, "0", 2, NONE), clients == 1 ? 0 : 30);
        profile_destroy(job);
    }
}

UNIT_TEST(too_many_flows_still_give_exact_bytes_between_nodes)
{
    struct profile *a = profile_create(), *b = profile_create();
    int64_t total = 0;

    for (int from = 0; from < 128; from++) {
        for (int to = 0; to < 128; to++) {
            int64_t bytes = 1 + sample_below(1 << 20);

            talk((struct end){a, 1, "0", from}, (struct end){b, 2, "0", 128 + to}, 1024 + to, bytes,
                 0);
            total += bytes;
        }
    }
    a = sample_via_part(a);
    profile_merge(a, sample_via_part(b));
    profile_finish(a);
    TABLE_FOR_EACH (const struct link_row, link, &a->links) {
        assert_string_equal(link->to_node, "n2");
        total -= link->bytes;
    }
    assert_int_equal(total, 0);
    assert_int_equal(table_count(&a->endpoints), 0);
    profile_destroy(a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_matrix_is_exact_in_any_order),
        cmocka_unit_test(ends_in_different_steps_are_joined_in_the_job),
        cmocka_unit_test(a_stranger_on_a_job_node_stays_outside),
        cmocka_unit_test(a_shared_port_is_resolved_only_where_that_is_certain),
        cmocka_unit_test(too_many_flows_still_give_exact_bytes_between_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
