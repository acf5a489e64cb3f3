#include <errno.h>
#include <sys/syscall.h>

#include "lib/util/syscall_table.h"
#include "tests/unit/unit.h"

UNIT_TEST(names_follow_the_headers)
{
    assert_string_equal(syscall_name(SYS_openat, false), "openat");
    assert_string_equal(syscall_name(SYS_pwrite64, false), "pwrite64");
    assert_null(syscall_name(-1, false));
    assert_null(syscall_name(100000, true));
#ifdef __x86_64__
    assert_string_equal(syscall_name(3, true), "read");
    assert_string_equal(syscall_name(140, true), "_llseek");
#endif
}

UNIT_TEST(families_match_whole_names)
{
    assert_string_equal(syscall_family("read"), "read");
    assert_string_equal(syscall_family("readlink"), "metadata");
    assert_string_equal(syscall_family("msync"), "sync");
    assert_string_equal(syscall_family("rea"), "other");
    assert_string_equal(syscall_family(""), "other");
}

UNIT_TEST(errors_include_the_kernels_own)
{
    assert_string_equal(errno_name(ENOENT), "ENOENT");
    assert_string_equal(errno_name(512), "ERESTARTSYS");
    assert_null(errno_name(0));
    assert_null(errno_name(4000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_the_headers),
        cmocka_unit_test(families_match_whole_names),
        cmocka_unit_test(errors_include_the_kernels_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
