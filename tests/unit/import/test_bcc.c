/* Following a BCC log as it grows, and more of it than is held at once. */
#include <stdlib.h>

#include "lib/import/bcc/bcc.h"
#include "lib/util/alloc.h"
#include "tests/unit/unit.h"

static void feed(struct bcc_log *log, const char *text)
{
    struct span bytes = span_of(text);

    for (struct line line = {0}; input_split_line(&bytes, &line);)
        bcc_log_read(log, &line);
}

static int64_t bytes_sent(const struct bcc_node *node)
{
    struct profile *profile = bcc_node_profile(node);
    int64_t by_process = 0, by_flow = 0, total = profile->totals.counters.net.tcp_tx_bytes;

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        by_process += process->counters.net.tcp_tx_bytes;
    TABLE_FOR_EACH (const struct flow_row, flow, &profile->flows)
        by_flow += flow->traffic.tx_bytes;
    assert_int_equal(by_process, total);
    assert_int_equal(by_flow, total);
    profile_destroy(profile);
    return total;
}

UNIT_TEST(a_log_without_its_header_can_be_reported_at_any_time)
{
    struct bcc_log log = {.node = bcc_node_create("n1", NONE), .expected = BCC_LIFE};

    feed(&log, "12:00:00 7 my app 10.0.0.1 40000 10.0.0.2 22 3 0 1.00\n");
    assert_int_equal(bytes_sent(log.node), 3072);
    assert_int_equal(bytes_sent(log.node), 3072);
    feed(&log, "12:00:01 7 my app 10.0.0.1 40001 10.0.0.2 22 1 0 1.00\n");
    assert_int_equal(bytes_sent(log.node), 4096);
    assert_int_equal(log.skipped.count, 0);
    bcc_node_destroy(log.node);
}

UNIT_TEST(totals_stay_exact_past_the_processes_that_are_held)
{
    struct bcc_log log = {.node = bcc_node_create(NULL, NONE), .expected = BCC_LIFE};

    for (int pid = 1; pid <= 40000; pid++) {
        char *row = xasprintf("%d curl 10.0.0.1 %d 10.0.0.2 80 1 0 1.00\n", pid, 1024 + pid);

        feed(&log, row);
        free(row);
    }
    assert_int_equal(bytes_sent(log.node), 40000 * 1024);
    bcc_node_destroy(log.node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_without_its_header_can_be_reported_at_any_time),
        cmocka_unit_test(totals_stay_exact_past_the_processes_that_are_held),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
