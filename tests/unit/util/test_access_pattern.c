#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "lib/util/access_pattern.h"

static void accesses_are_classed_by_the_last_end(void **state)
{
    long long end = 0;

    (void)state;
    assert_int_equal(access_classify(&end, 0, 10), ACCESS_CONSECUTIVE);
    assert_int_equal(access_classify(&end, 10, 10), ACCESS_CONSECUTIVE);
    assert_int_equal(access_classify(&end, 21, 10), ACCESS_FORWARD);
    assert_int_equal(access_classify(&end, 30, 10), ACCESS_RANDOM);
}

static void a_second_pass_is_all_reread(void **state)
{
    struct read_span span = {0};

    (void)state;
    for (int pass = 0; pass < 2; pass++) {
        for (long long offset = 500; offset < 1500; offset += 100)
            assert_int_equal(access_reread(&span, offset, 100), pass * 100);
    }
}

static void rereads_are_never_overstated(void **state)
{
    unsigned seed = 1;

    (void)state;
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
