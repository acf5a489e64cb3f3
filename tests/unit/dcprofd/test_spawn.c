/* The settings that decide as whom, and where, dcprofd's children run. */
#include "daemon/supervisor/spawn.h"
#include "lib/util/alloc.h"
#include "tests/unit/unit.h"

UNIT_TEST(cpu_lists)
{
    static const char *const wrong[] = {"", "a", "1,", "3-1", "1-", "-1", "0-99999", "1-2-3"};
    struct error error;
    cpu_set_t cpus;

    assert_int_equal(cpu_list_parse("0-2,64", &cpus, &error), 0);
    assert_int_equal(CPU_COUNT(&cpus), 4);
    assert_true(CPU_ISSET(2, &cpus) && CPU_ISSET(64, &cpus));
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_int_equal(cpu_list_parse(wrong[i], &cpus, &error), -1);
}

UNIT_TEST(root_is_no_unprivileged_account)
{
    struct account account;
    struct error error;

    assert_int_equal(account_unprivileged(&account, "nobody", &error), 0);
    assert_int_equal(account_unprivileged(&account, "root", &error), -1);
    assert_contains(error.text, "must not have root's");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_lists),
        cmocka_unit_test(root_is_no_unprivileged_account),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
