#include <stdlib.h>

#include "lib/util/access_pattern.h"
#include "tests/unit/unit.h"

UNIT_TEST(accesses_are_classed_by_the_last_end)
{
    long long end = 0;

    assert_int_equal(access_classify(&end, 0, 10), ACCESS_CONSECUTIVE);
    assert_int_equal(access_classify(&end, 10, 10), ACCESS_CONSECUTIVE);
    assert_int_equal(access_classify(&end, 21, 10), ACCESS_FORWARD);
    assert_int_equal(access_classify(&end, 30, 10), ACCESS_RANDOM);
}

UNIT_TEST(a_second_pass_is_all_reread)
{
    struct read_span span = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (long long offset = 500; offset < 1500; offset += 100)
            assert_int_equal(access_reread(&span, offset, 100), pass * 100);
    }
}

UNIT_TEST(rereads_are_never_overstated)
{
    unsigned seed = 1;

    for (int round = 0; round < 200; round++) {
        struct read_span span = {0};
        char seen[1100] = {0};
        long long estimate = 0, truth = 0;

        for (int read = 0; read < 40; read++) {
            int offset = rand_r(&seed) % 1000, bytes = 1 + rand_r(&seed) % 100;

            estimate += access_reread(&span, offset, bytes);
            for (int i = offset; i < offset + bytes; i++) {
                truth += seen[i];
                seen[i] = 1;
            }
            assert_in_range(estimate, 0, truth);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_are_classed_by_the_last_end),
        cmocka_unit_test(a_second_pass_is_all_reread),
        cmocka_unit_test(rereads_are_never_overstated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
