/* The tests' user stands for the trusted owner. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/trust.h"
#include "tests/unit/unit.h"

static char scratch[] = "/tmp/dcprof-trust-XXXXXX";
static struct error error;

static int verdict(const char *path)
{
    return trust_path(path, getuid(), &error) == 0 ? 0 : errno;
}

static int make_tree(void **state)
{
    (void)state;
    umask(0);
    return !mkdtemp(scratch) || chdir(scratch) || mkdir("safe", 0755) || mkdir("open", 0777) ||
           mkdir("sticky", 01777) || mknod("safe/file", 0644, 0) || mknod("safe/loose", 0646, 0) ||
           mknod("open/file", 0644, 0) || mknod("sticky/file", 0644, 0) ||
           symlink("safe/file", "good") || symlink("../safe/file", "open/link") ||
           symlink("open/link", "detour") || symlink("loop", "loop") ||
           symlink(scratch, "absolute");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

UNIT_TEST(safe_paths_pass)
{
    assert_int_equal(verdict("/"), 0);
    assert_int_equal(verdict("good"), 0);
    assert_int_equal(verdict("absolute/safe/..//./sticky/file"), 0);
}

UNIT_TEST(whatever_others_can_change_fails)
{
    assert_int_equal(verdict("safe/loose"), EPERM);
    assert_int_equal(verdict("sticky/"), EPERM);
    assert_int_equal(verdict("open/file"), EPERM);
    assert_int_equal(verdict("detour"), EPERM);
    assert_contains(error.text, "/open can be written by others");
}

UNIT_TEST(another_owner_fails)
{
    if (getuid() != 0)
        skip();
    assert_int_equal(mknod("safe/theirs", 0644, 0) || chown("safe/theirs", 2001, 0), 0);
    assert_int_equal(verdict("safe/theirs"), EPERM);
    assert_int_equal(trust_path("safe/theirs", 2001, &error), 0);
}

UNIT_TEST(broken_paths_fail_as_open_would)
{
    assert_int_equal(verdict("safe/none"), ENOENT);
    assert_int_equal(verdict(""), ENOENT);
    assert_int_equal(verdict("loop"), ELOOP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(safe_paths_pass),
        cmocka_unit_test(whatever_others_can_change_fails),
        cmocka_unit_test(another_owner_fails),
        cmocka_unit_test(broken_paths_fail_as_open_would),
    };

    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
