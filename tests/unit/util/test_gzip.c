#include <errno.h>

#include "lib/util/gzip.h"
#include "tests/unit/unit.h"

UNIT_TEST(members_are_joined_and_limits_hold)
{
    static const char zeros[300000];
    struct buffer packed = {0}, out = {0};
    struct error error;

    gzip_compress(zeros, sizeof zeros, &packed);
    gzip_compress("end", 3, &packed);
    assert_int_equal(gzip_inflate(packed.data, packed.length, 300003, &out, &error), 0);
    assert_string_equal(out.data + sizeof zeros, "end");

    assert_int_equal(gzip_inflate(packed.data, packed.length, 300002, &out, &error), -1);
    assert_int_equal(errno, EFBIG);
    assert_int_equal(gzip_inflate(packed.data, packed.length - 1, 300003, &out, &error), -1);
    assert_contains(error.text, "cut short");
    buffer_free(&packed);
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_joined_and_limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
