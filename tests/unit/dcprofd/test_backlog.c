/* What a reporter is told, and told again after it dies. */
#include <stdlib.h>

#include "daemon/supervisor/backlog.h"
#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/wire/part_frame.h"
#include "tests/unit/unit.h"

static void add(struct backlog *backlog, enum part_frame_type type, uint32_t job, uint32_t bytes)
{
    struct part_frame *frame = xcalloc(1, sizeof *frame + bytes);

    *frame = (struct part_frame){
        .version = PART_FRAME_VERSION, .type = type, .key.job_id = job, .body_bytes = bytes};
    backlog_add(backlog, DCPROFD_FRAME, frame, sizeof *frame + bytes);
    free(frame);
}

/* Reads and acknowledges it all. A frame is its type's letter, a capital if resumed, and its job.
 */
static void assert_told(struct backlog *backlog, const char *expected)
{
    struct buffer told = {0};
    size_t length;

    buffer_puts(&told, "");
    for (const struct dcprofd_message *message; (message = backlog_peek(backlog, &length));) {
        const struct part_frame *frame = (const void *)(message + 1);

        assert_int_equal(length, sizeof *message + message->length);
        if (message->length == 0)
            buffer_puts(&told, message->type == DCPROFD_CAUGHT_UP ? "caught-up " : "gone ");
        else
            buffer_printf(&told, "%c%u ",
                          (message->type == DCPROFD_FRAME ? " bpcf" : " BPCF")[frame->type],
                          frame->key.job_id);
        backlog_advance(backlog, length);
        backlog_acknowledge(backlog);
    }
    assert_string_equal(told.data, expected);
    assert_true(backlog_is_acknowledged(backlog));
    buffer_free(&told);
}

UNIT_TEST(a_new_reporter_hears_of_running_steps_and_gets_whole_frames)
{
    struct backlog backlog = {0};

    add(&backlog, FRAME_BEGIN, 1, 10);
    add(&backlog, FRAME_BEGIN, 2, 10);
    add(&backlog, FRAME_PULSE, 2, 10);
    add(&backlog, FRAME_FINAL, 1, 10);
    assert_told(&backlog, "b1 b2 p2 f1 ");

    add(&backlog, FRAME_FINAL, 2, 1000);
    backlog_advance(&backlog, 500);
    backlog_acknowledge(&backlog); /* cannot be meant: it has seen only half */
    backlog_rewind(&backlog);
    backlog_rewind(&backlog);
    assert_told(&backlog, "B2 f2 caught-up ");
    assert_int_equal(backlog.bytes, 0);
}

UNIT_TEST(a_dead_collector_ends_only_its_own_steps)
{
    struct backlog backlog = {0};

    add(&backlog, FRAME_BEGIN, 1, 10);
    backlog_add(&backlog, DCPROFD_COLLECTOR_GONE, NULL, 0);
    add(&backlog, FRAME_BEGIN, 2, 10);
    assert_told(&backlog, "b1 gone b2 ");
    backlog_rewind(&backlog);
    assert_told(&backlog, "B2 caught-up ");
    backlog_free(&backlog);
}

UNIT_TEST(at_its_limit_it_keeps_what_matters_most)
{
    const uint32_t big = BACKLOG_MAX_BYTES / 4 - 1000;
    struct backlog backlog = {0};

    add(&backlog, FRAME_BEGIN, 1, 10);
    add(&backlog, FRAME_FINAL, 2, big);
    add(&backlog, FRAME_CHECKPOINT, 3, big);
    add(&backlog, FRAME_CHECKPOINT, 4, big);
    add(&backlog, FRAME_PULSE, 5, big);
    add(&backlog, FRAME_FINAL, 6, big);
    add(&backlog, FRAME_FINAL, 7, big);
    assert_told(&backlog, "b1 f2 c4 f6 f7 ");
    backlog_free(&backlog);
}

UNIT_TEST(only_whole_valid_frames_pass)
{
    struct {
        struct part_frame header;
        char rest[8];
    } frame = {{PART_FRAME_VERSION, FRAME_BEGIN, .node_list_bytes = 3, .body_bytes = 5}, ""};

    for (size_t length = 0; length < sizeof frame; length++)
        assert_int_equal(backlog_frame_length(&frame, length), 0);
    assert_int_equal(backlog_frame_length(&frame, sizeof frame), sizeof frame);
    frame.header.body_bytes = PART_FRAME_MAX_BODY_BYTES + 1;
    assert_int_equal(backlog_frame_length(&frame, sizeof frame), -1);
    frame.header = (struct part_frame){.version = PART_FRAME_VERSION + 1, .type = FRAME_PULSE};
    assert_int_equal(backlog_frame_length(&frame, sizeof frame), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_reporter_hears_of_running_steps_and_gets_whole_frames),
        cmocka_unit_test(a_dead_collector_ends_only_its_own_steps),
        cmocka_unit_test(at_its_limit_it_keeps_what_matters_most),
        cmocka_unit_test(only_whole_valid_frames_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
