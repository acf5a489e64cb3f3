/* What a seal protects against, on the reporters' connection and through the relays. */
#include "daemon/reporter/gather/peer_message.h"
#include "tests/unit/unit.h"

static const struct peer_session fresh = {.secret = "a secret"};

static struct buffer seal(struct peer_session *session, const char *text)
{
    struct buffer sealed = {0};

    peer_message_seal(session, CHANNEL_MPI,
                      &(struct peer_message){PEER_PARTS, 7, 9, text, strlen(text)}, &sealed);
    return sealed;
}

static bool opens(struct peer_session *session, enum peer_channel channel, struct buffer sealed)
{
    struct buffer plain = {0};
    bool opened = peer_message_open(session, channel, sealed.data, sealed.length, &plain,
                                    &(struct peer_message){0});

    buffer_free(&plain);
    return opened;
}

UNIT_TEST(any_change_or_cut_breaks_a_seal)
{
    struct peer_session sender = fresh, receiver = fresh;
    struct buffer sealed = seal(&sender, "figures"), plain = {0};
    struct peer_message message;

    for (size_t i = 0; i < sealed.length; i++) {
        sealed.data[i] ^= 1;
        assert_false(opens(&receiver, CHANNEL_MPI, sealed));
        sealed.data[i] ^= 1;
        assert_false(opens(&receiver, CHANNEL_MPI, (struct buffer){sealed.data, i, 0}));
    }
    assert_true(
        peer_message_open(&receiver, CHANNEL_MPI, sealed.data, sealed.length, &plain, &message));
    assert_true(message.type == PEER_PARTS && message.number == 7 && message.size == 9);
    assert_int_equal(message.length, 7);
    assert_memory_equal(message.data, "figures", 7);
    buffer_free(&sealed);
    buffer_free(&plain);
}

UNIT_TEST(a_relay_can_read_nothing_even_if_a_key_is_used_twice)
{
    static const char text[] = "/home/someone/results.dat";
    struct peer_session sender = fresh, twin = fresh;
    struct buffer first = seal(&sender, text), second = seal(&twin, text);

    assert_null(memmem(first.data, first.length, "someone", strlen("someone")));
    assert_memory_not_equal(first.data + first.length - strlen(text),
                            second.data + second.length - strlen(text), strlen(text));
    buffer_free(&first);
    buffer_free(&second);
}

UNIT_TEST(a_message_opens_once_in_order_on_its_channel_with_its_key)
{
    struct peer_session sender = fresh, receiver = fresh, stranger = {.secret = "another"};
    struct buffer first = seal(&sender, "1"), second = seal(&sender, "2");

    assert_false(opens(&stranger, CHANNEL_MPI, first));
    assert_false(opens(&receiver, CHANNEL_TO_MEMBER, first));
    assert_false(opens(&receiver, CHANNEL_MPI, second));
    assert_true(opens(&receiver, CHANNEL_MPI, first));
    assert_false(opens(&receiver, CHANNEL_MPI, first));
    assert_true(opens(&receiver, CHANNEL_MPI, second));
    buffer_free(&first);
    buffer_free(&second);
}

UNIT_TEST(a_hello_is_whole_and_of_this_version)
{
    const struct peer_hello hello = {{"site", "0+1", "r-1", 1000, 42}, "n2", "n1", "key"};
    struct peer_hello decoded;
    struct buffer bytes = {0};

    peer_hello_encode(&bytes, &hello);
    assert_true(peer_hello_decode(bytes.data, bytes.length, &decoded));
    assert_memory_equal(&decoded, &hello, sizeof hello);
    for (size_t length = 0; length < bytes.length; length++)
        assert_false(peer_hello_decode(bytes.data, length, &decoded));
    bytes.data[4 + strlen("dcprof peer") + 3]++;
    assert_false(peer_hello_decode(bytes.data, bytes.length, &decoded));
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_change_or_cut_breaks_a_seal),
        cmocka_unit_test(a_message_opens_once_in_order_on_its_channel_with_its_key),
        cmocka_unit_test(a_relay_can_read_nothing_even_if_a_key_is_used_twice),
        cmocka_unit_test(a_hello_is_whole_and_of_this_version),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
