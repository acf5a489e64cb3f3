/* Whose a file is, and how many there are. */
#include "lib/profile/distinct.h"
#include "lib/profile/file_content.h"
#include "lib/profile/profile.h"
#include "lib/util/seen_set.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

/* A step that used the files with these numbers. */
static struct profile *step_using(int first, int count)
{
    struct profile *step = profile_create();
    struct directory_row *row = profile_directories(step, &(struct directory_row){.path = "/d"});

    row->file_count = row->step_file_count = count;
    for (int number = first; number < first + count; number++)
        distinct_add(&row->file_sample, seen_digest(0, &number, sizeof number));
    profile_finish(step);
    return step;
}

/* Each step's files start `shift` after those of the one before. */
static int64_t count_after(int steps, int files, int shift)
{
    struct profile *job = profile_create();

    for (int i = 0; i < steps; i++)
        profile_merge(job, step_using(i * shift, files));
    profile_finish(job);

    int64_t count = ((const struct directory_row *)job->directories.rows)->file_count;
    profile_destroy(job);
    return count;
}

UNIT_TEST(files_count_once_however_many_steps_use_them)
{
    assert_int_equal(count_after(25, 965, 0), 965);
    assert_int_equal(count_after(25, 965, 965), 25 * 965);
    assert_int_equal(count_after(1000, 3, 3), 3000);
    assert_int_equal(count_after(10, 20, 5), 65);
    assert_in_range(count_after(21, 1000, 200), 5000 * 0.75, 5000 * 1.25);
}

UNIT_TEST(a_malformed_sample_leaves_the_sum)
{
    struct profile *job = step_using(0, 10), *step = step_using(0, 10);

    text_set(&((struct directory_row *)step->directories.rows)->file_sample, "<script>");
    profile_merge(job, step);
    profile_finish(job);
    assert_int_equal(((const struct directory_row *)job->directories.rows)->file_count, 20);
    profile_destroy(job);
}

UNIT_TEST(paths_and_use_tell_data_from_software)
{
    static const char *const cases[][2] = {
        {"/scratch/run/out.h5", "data"},
        {"/scratch/solver.sol", "data"},
        {"/dev/shm/cache.npy", "data"},
        {"/usr/lib/x86_64-linux-gnu/libc.so.6", "software"},
        {"/home/a/env/lib/python3.12/site-packages/pytz/METADATA", "software"},
        {"/home/a/__pycache__/model.cpython-311.pyc", "software"},
        {"/etc/locale.alias", "system"},
        {"/opt/conda/share/zoneinfo/UTC", "system"},
        {"/usr/lib/locale/locale-archive", "system"},
        {"/dev/shm/vader_segment.n1.0", "system"},
        {"/proc/self/maps", "system"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(file_content(cases[i][0], NULL), cases[i][1]);
    assert_string_equal(
        file_content("/usr/share/blast/nr", &(struct file_use){.opens = 1, .read_bytes = 1 << 30}),
        "data");
    assert_string_equal(file_content("/usr/src/out.txt", &(struct file_use){.write_bytes = 1}),
                        "data");
    assert_string_equal(file_content("/a/b.pyc", &(struct file_use){.write_bytes = 1}), "software");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_count_once_however_many_steps_use_them),
        cmocka_unit_test(a_malformed_sample_leaves_the_sum),
        cmocka_unit_test(paths_and_use_tell_data_from_software),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
