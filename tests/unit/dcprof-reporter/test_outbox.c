/* Which parts leave a node, in what order, and what survives a restart, a limit or damage. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/reporter/outbox.h"
#include "daemon/reporter/spool.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/gzip.h"
#include "tests/unit/unit.h"

enum {
    BLOCK = 4096,
    NO_LIMIT = 1 << 30,
};

static char folder[64];
static struct outbox outbox;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/dcprof-spool-XXXXXX");
    outbox = (struct outbox){
        .spool_dir = mkdtemp(folder), .spool_limit = NO_LIMIT, .memory_limit = NO_LIMIT};
    return 0;
}

/* The last spool file that matches, and how many do. */
static size_t find_files(const char *pattern, char path[256])
{
    glob_t found = {0};

    snprintf(path, 256, "%s/%s", folder, pattern);
    size_t count = glob(path, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count > 0)
        snprintf(path, 256, "%s", found.gl_pathv[count - 1]);
    globfree(&found);
    return count;
}

static size_t count_files(const char *pattern)
{
    return find_files(pattern, (char[256]){0});
}

static int tear_down(void **state)
{
    (void)state;
    outbox_free(&outbox);
    for (char path[256]; find_files("*", path);)
        unlink(path);
    return rmdir(folder);
}

static struct outbox_run *run_of(uint32_t job)
{
    return outbox_get_run(&outbox,
                          &(struct part_source){{"site", "0", "../r", 1000, job}, "n1", 2});
}

static void add(uint32_t job, enum part_kind kind, uint32_t round)
{
    char json[1000] = "{}";
    struct buffer body = {0};

    gzip_compress(json, sizeof json, &body);
    run_of(job)->collecting = kind != PART_FINAL && (kind != PART_LOST || round == 0);
    outbox_add(&outbox, run_of(job), packed_part_create(kind, round, body.data, body.length));
    buffer_free(&body);
}

static void assert_batch(uint32_t job, size_t limit, const char *expected)
{
    struct packed_part *parts = outbox_begin_batch(&outbox, run_of(job), limit);
    struct buffer names = {0};

    buffer_puts(&names, "");
    for (const struct packed_part *part = parts; part; part = part->next)
        buffer_printf(&names, "%s%u ", part_kind_name(part->kind), part->round);
    assert_string_equal(names.data, expected);
    buffer_free(&names);
    packed_part_destroy_list(parts);
}

static void assert_delivers(uint32_t job, const char *expected)
{
    assert_batch(job, NO_LIMIT, expected);
    outbox_batch_stored(&outbox, run_of(job));
}

static void restart(void)
{
    outbox_free(&outbox);
    outbox_load(&outbox);
}

UNIT_TEST(a_complete_run_keeps_every_pulse_and_never_sends_its_lost_part)
{
    add(1, PART_LOST, 0);
    assert_delivers(1, "");
    add(1, PART_PULSE, 1);
    add(1, PART_CHECKPOINT, 2);
    add(1, PART_PULSE, 3);
    add(1, PART_CHECKPOINT, 4);
    assert_batch(1, NO_LIMIT, "pulse1 pulse3 checkpoint4 ");
    outbox_batch_failed(run_of(1));
    add(1, PART_FINAL, 5);
    assert_int_equal(count_files("*"), 2);
    assert_batch(1, 2500, "pulse1 pulse3 ");
    outbox_batch_stored(&outbox, run_of(1));
    assert_delivers(1, "final5 ");
    outbox_remove_run_if_done(&outbox, run_of(1));
    assert_null(outbox.runs);
    assert_int_equal(count_files("*") + outbox.spool_bytes + outbox.memory_bytes, 0);
}

UNIT_TEST(after_a_restart_an_unfinished_run_is_lost_and_a_repeat_counts_once)
{
    add(1, PART_LOST, 0);
    add(1, PART_CHECKPOINT, 1);
    add(2, PART_LOST, 0);
    add(2, PART_FINAL, 1);
    restart();
    add(2, PART_FINAL, 1);
    assert_delivers(1, "checkpoint1 ");
    assert_delivers(1, "lost0 ");
    assert_delivers(2, "final1 ");
    assert_int_equal(count_files("*"), 0);
}

UNIT_TEST(a_lost_part_with_a_reason_replaces_the_held_one_but_not_the_checkpoint)
{
    add(1, PART_LOST, 0);
    add(1, PART_CHECKPOINT, 1);
    add(1, PART_LOST, 2);
    assert_delivers(1, "checkpoint1 ");
    assert_delivers(1, "lost2 ");
    assert_int_equal(count_files("*"), 0);
}

UNIT_TEST(a_final_part_cut_anywhere_is_dropped_and_its_run_reported_as_lost)
{
    struct stat status = {.st_size = 1};
    char path[256];

    for (off_t length = 0; length < status.st_size; length += 7) {
        add(1, PART_LOST, 0);
        add(1, PART_FINAL, 1);
        find_files("*final*", path);
        assert_int_equal(stat(path, &status) + truncate(path, length), 0);
        if (length % 2)
            restart();
        assert_delivers(1, "lost0 ");
        assert_int_equal(count_files("*"), 0);
    }
}

UNIT_TEST(only_the_part_that_is_refused_alone_is_dropped)
{
    add(1, PART_LOST, 0);
    add(1, PART_PULSE, 1);
    add(1, PART_FINAL, 2);
    assert_batch(1, NO_LIMIT, "pulse1 final2 ");
    outbox_batch_refused(&outbox, run_of(1), "bad");
    assert_batch(1, NO_LIMIT, "pulse1 ");
    outbox_batch_refused(&outbox, run_of(1), "bad");
    assert_delivers(1, "final2 ");
    assert_delivers(1, "");
}

UNIT_TEST(a_full_spool_drops_checkpoints_and_then_the_oldest_final_parts)
{
    outbox.spool_limit = 5 * BLOCK;
    for (uint32_t job = 1; job <= 4; job++) {
        add(job, PART_LOST, 0);
        add(job, job == 2 ? PART_CHECKPOINT : PART_FINAL, 1);
        assert_true(count_files("*") <= 5);
    }
    restart();
    for (uint32_t job = 1; job <= 3; job++)
        assert_delivers(job, "lost0 ");
    assert_delivers(4, "final1 ");
}

UNIT_TEST(without_a_spool_the_oldest_pulses_make_room)
{
    outbox.spool_dir = NULL;
    add(1, PART_CHECKPOINT, 1);
    outbox.memory_limit = 3 * outbox.memory_bytes;
    for (uint32_t round = 2; round <= 5; round++)
        add(1, PART_PULSE, round);
    assert_delivers(1, "checkpoint1 pulse4 pulse5 ");
}

UNIT_TEST(the_first_releases_file_opens_and_a_later_releases_is_left_alone)
{
    char *old = xasprintf("%s/old.part", folder), *later = xasprintf("%s/later.part", folder);
    struct buffer file = {0}, json = {0};
    struct error error;

    assert_int_equal(file_read("tests/fixtures/spool-v1.part", NO_LIMIT, &file, &error), 0);
    file_write_atomic(old, file.data, file.length, 0600, &error);
    file.data[4 + strlen("dcprof spool") + 3]++;
    file_write_atomic(later, file.data, file.length, 0600, &error);
    restart();
    assert_string_equal(outbox.runs->source.key.cluster, "sandbox");
    struct packed_part *part = outbox_begin_batch(&outbox, outbox.runs, NO_LIMIT);
    assert_true(part->kind == PART_FINAL && !part->next);
    assert_int_equal(gzip_inflate(part->body, part->length, NO_LIMIT, &json, &error), 0);
    assert_contains(json.data, "\"final\"");
    outbox_batch_stored(&outbox, outbox.runs);
    assert_true(count_files("*") == 1 && count_files("later.part") == 1);
    packed_part_destroy(part);
    buffer_free(&file);
    buffer_free(&json);
    free(old);
    free(later);
}

UNIT_TEST(every_kind_keeps_its_number_of_spool_format_1)
{
    static const char *const names[] = {NULL, "lost", "pulse", "checkpoint", "final", NULL};

    for (size_t number = 0; number < ARRAY_SIZE(names); number++) {
        const unsigned char stored[] = {0, 0, 0, number, 0, 0, 0, 7, 0, 0, 0, 1, 'x'};
        struct packed_part *part =
            packed_part_decode(&(struct codec_input){stored, sizeof stored, false});
        struct buffer again = {0};

        assert_int_equal(part != NULL, names[number] != NULL);
        if (!part)
            continue;
        assert_string_equal(part_kind_name(part->kind), names[number]);
        packed_part_encode(&again, part);
        assert_memory_equal(again.data, stored, sizeof stored);
        buffer_free(&again);
        packed_part_destroy(part);
    }
}

UNIT_TEST(a_folder_that_others_can_write_is_no_spool)
{
    struct error error;

    assert_int_equal(spool_check(folder, &error), 0);
    chmod(folder, 01777);
    assert_int_equal(spool_check(folder, &error), -1);
}

#define SPOOL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SPOOL_TEST(a_complete_run_keeps_every_pulse_and_never_sends_its_lost_part),
        SPOOL_TEST(after_a_restart_an_unfinished_run_is_lost_and_a_repeat_counts_once),
        SPOOL_TEST(a_lost_part_with_a_reason_replaces_the_held_one_but_not_the_checkpoint),
        SPOOL_TEST(a_final_part_cut_anywhere_is_dropped_and_its_run_reported_as_lost),
        SPOOL_TEST(only_the_part_that_is_refused_alone_is_dropped),
        SPOOL_TEST(a_full_spool_drops_checkpoints_and_then_the_oldest_final_parts),
        SPOOL_TEST(without_a_spool_the_oldest_pulses_make_room),
        SPOOL_TEST(the_first_releases_file_opens_and_a_later_releases_is_left_alone),
        SPOOL_TEST(every_kind_keeps_its_number_of_spool_format_1),
        SPOOL_TEST(a_folder_that_others_can_write_is_no_spool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
