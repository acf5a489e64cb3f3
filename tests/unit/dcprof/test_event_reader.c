#include "cli/watch/events.h"
#include "tests/unit/unit.h"

static const char stream[] =
    "retry: 1000\n\nid: 7\ndata: {\"a\":1}\n\n:\n\nevent: gap\ndata: {}\n\n"
    "id: 8\ndata: {\"a\":2}\n\nid: 9\ndata: {\"cut";

static bool record(const char *type, const char *data, void *seen)
{
    buffer_printf(seen, "[%s]%s", type, data);
    return true;
}

UNIT_TEST(pieces_of_any_size_give_the_whole_events_and_the_last_whole_id)
{
    for (size_t size = 1; size < sizeof stream; size++) {
        struct buffer seen = {0};
        struct event_reader reader = {.on_event = record, .context = &seen};

        for (size_t at = 0; at < strlen(stream); at += size)
            assert_true(event_reader_feed(stream + at, strnlen(stream + at, size), &reader));
        assert_string_equal(reader.last_id.data, "8");

        event_reader_restart(&reader);
        event_reader_feed("data: 3\n\n", strlen("data: 3\n\n"), &reader);
        assert_string_equal(seen.data, "[]{\"a\":1}[gap]{}[]{\"a\":2}[]3");
        event_reader_free(&reader);
        buffer_free(&seen);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_of_any_size_give_the_whole_events_and_the_last_whole_id),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
