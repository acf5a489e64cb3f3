/* What a capture does at its limits: totals stay exact, or the profile says that they are not. */
#include <netinet/tcp.h>

#include "lib/import/capture/stream.h"
#include "lib/import/capture/tracker.h"
#include "lib/util/clock.h"
#include "tests/unit/unit.h"

enum {
    ROOM = 512,
    CONNECTIONS = 5000,
};

static void send_bytes(struct tracker *tracker, uint16_t port, uint32_t sequence, uint8_t flags)
{
    tracker_add(tracker, &(struct segment){.time_ns = port * NS_PER_S,
                                           .key.ports = {port, 80},
                                           .hash = port * 7u,
                                           .sequence = sequence,
                                           .payload_bytes = 10,
                                           .flags = flags});
}

static struct profile *track_many(bool close_each)
{
    struct tracker *tracker = tracker_create(NULL, NONE, TRACKER_MAX_CONNECTIONS / ROOM);

    for (int port = 1; port <= CONNECTIONS; port++) {
        send_bytes(tracker, port, 0, TH_ACK);
        if (close_each)
            send_bytes(tracker, port, 10, TH_RST);
    }

    struct profile *profile = tcp_summary_finish(tracker_finish(tracker));
    assert_int_equal(profile->totals.connections, CONNECTIONS);
    assert_int_equal(profile->totals.counters.net.tcp_tx_bytes, 10 * CONNECTIONS);
    return profile;
}

UNIT_TEST(closed_connections_make_room_without_loss)
{
    struct profile *profile = track_many(true);

    assert_int_equal(profile->quality.blind_spots.count, 0);
    profile_destroy(profile);
}

UNIT_TEST(too_many_open_connections_are_declared)
{
    struct profile *profile = track_many(false);

    assert_int_equal(profile->quality.blind_spots.count, 1);
    assert_contains(profile->quality.blind_spots.items[0], "open at once");
    profile_destroy(profile);
}

UNIT_TEST(a_stream_outgrows_its_sequence_numbers_and_its_holes)
{
    struct tcp_stream stream = {0};
    const int64_t step = 1 << 20, steps = 3 * STREAM_MAX_RANGES;

    for (int64_t i = 0; i < steps; i++)
        assert_int_equal(stream_add(&stream, (uint32_t)(i * step), step - 1), step - 1);
    assert_true(stream.forgot_holes);
    assert_int_equal(stream_missing_bytes(&stream), steps - 1);
    assert_int_equal(stream_add(&stream, (uint32_t)((steps - 1) * step - 2), 3), 1);
    assert_int_equal(stream.repeated_segments, 1);
    stream_free(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closed_connections_make_room_without_loss),
        cmocka_unit_test(too_many_open_connections_are_declared),
        cmocka_unit_test(a_stream_outgrows_its_sequence_numbers_and_its_holes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
