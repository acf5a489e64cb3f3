/* However a log grows or is rotated, each whole line counts once. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bcc_follower/follower.h"
#include "lib/profile/profile.h"
#include "tests/unit/unit.h"

#define HEADER "PID   COMM       LADDR           LPORT RADDR           RPORT TX_KB RX_KB MS\n"
#define ROW(tx_kb) \
    "42    my solver  10.0.0.1        40000 10.0.0.2        80    " #tx_kb " 0 12.50\n"

static char folder[64], path[80], rotated[80];
static struct bcc_node *node;
static struct log_follower *follower;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/dcprof-follow-XXXXXX");
    snprintf(path, sizeof path, "%s/log", mkdtemp(folder));
    snprintf(rotated, sizeof rotated, "%s/log.1", folder);
    node = bcc_node_create(NULL, NONE);
    follower = follower_create(path, BCC_LIFE, node);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    follower_destroy(follower);
    bcc_node_destroy(node);
    unlink(path);
    unlink(rotated);
    return rmdir(folder);
}

static void put(const char *file, const char *mode, const char *text)
{
    FILE *stream = fopen(file, mode);

    fputs(text, stream);
    fclose(stream);
}

static void assert_sent_kb(int64_t expected)
{
    follower_poll(follower);
    assert_false(follower_poll(follower));
    struct profile *profile = bcc_node_profile(node);
    assert_int_equal(or_zero(profile->totals.counters.net.tcp_tx_bytes), expected * 1024);
    profile_destroy(profile);
}

UNIT_TEST(a_late_file_written_a_byte_at_a_time)
{
    assert_sent_kb(0);
    put(path, "w", HEADER ROW(1));
    for (const char *next = ROW(20); *next; next++) {
        assert_sent_kb(1);
        put(path, "a", (char[]){*next, '\0'});
    }
    assert_sent_kb(21);
}

UNIT_TEST(after_a_rename_both_files_are_followed)
{
    put(path, "w", HEADER ROW(1));
    assert_sent_kb(1);
    put(path, "a", ROW(2));
    rename(path, rotated);
    assert_sent_kb(3);
    put(path, "w", ROW(4));
    put(rotated, "a", ROW(8));
    assert_sent_kb(15);
    put(rotated, "a", ROW(16));
    put(path, "a", HEADER ROW(32));
    assert_sent_kb(63);
}

UNIT_TEST(truncation_is_noticed_even_when_the_file_has_grown_back)
{
    put(path, "w", ROW(1) ROW(2));
    assert_sent_kb(3);
    put(path, "w", ROW(4) ROW(8) ROW(16));
    assert_sent_kb(31);
    put(path, "w", ROW(32));
    assert_sent_kb(63);
}

UNIT_TEST(a_writer_that_keeps_its_offset_leaves_a_hole)
{
    FILE *tool = fopen(path, "w");

    setbuf(tool, NULL);
    fputs(HEADER ROW(1), tool);
    assert_sent_kb(1);
    put(path, "w", "");
    fputs(ROW(2), tool);
    assert_sent_kb(3);
    fclose(tool);
}

UNIT_TEST(a_named_pipe)
{
    mkfifo(path, 0600);
    assert_sent_kb(0);
    put(path, "w", HEADER ROW(1));
    assert_sent_kb(1);
    put(path, "w", ROW(2));
    assert_sent_kb(3);
}

#define LOG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOG_TEST(a_late_file_written_a_byte_at_a_time),
        LOG_TEST(after_a_rename_both_files_are_followed),
        LOG_TEST(truncation_is_noticed_even_when_the_file_has_grown_back),
        LOG_TEST(a_writer_that_keeps_its_offset_leaves_a_hole),
        LOG_TEST(a_named_pipe),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
