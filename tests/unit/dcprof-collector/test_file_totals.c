#include <stdlib.h>

#include "daemon/collector/io/file_totals.h"
#include "lib/util/alloc.h"
#include "tests/unit/unit.h"

static const char mount_table[] = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                  "21 20 0:40 / /scratch rw shared:5 - lustre mds:/fs rw\n"
                                  "22 20 0:41 / /my\\040disk rw - fuse.sshfs host: rw\n"
                                  "not a mount\n"
                                  "23 20 0:42 / /tmp rw - tmpfs none rw\n";

static struct config config;
static struct file_totals *totals;
static struct profile *part;

static int begin(void **state)
{
    char *text = xstrdup(mount_table);

    (void)state;
    config_set_defaults(&config);
    totals = file_totals_create(&config.files, "boot");
    mounts_read_table(&totals->mounts, text);
    part = profile_create();
    free(text);
    return 0;
}

static int end(void **state)
{
    (void)state;
    file_totals_destroy(totals);
    profile_destroy(part);
    return 0;
}

/* Takes over `path`. */
static void write_file(char *path, int64_t rank, uint64_t bytes)
{
    struct use_figures figures = {.moved[WRITING] = {bytes, bytes + 1, bytes, .sizes = {1}},
                                  .metadata_ns = bytes};
    struct io_target target =
        file_totals_target(totals, TARGET_FILE, path, mounts_by_path(&totals->mounts, path, 0));

    file_totals_add(totals, &target,
                    &(struct file_activity){&figures, 1, 2, .rank = &(struct rank_key){"0", rank}});
    free(target.path);
}

static const struct file_row *shared_file(const char *path)
{
    return table_find(&part->files, &(struct file_row){.path = path});
}

UNIT_TEST(a_path_is_on_the_deepest_mount_unless_its_device_is_known)
{
    struct mounts *mounts = &totals->mounts;

    assert_string_equal(mounts_by_path(mounts, "/scratch/a", 0)->type, "lustre");
    assert_string_equal(mounts_by_path(mounts, "/scratchy", 0)->type, "ext4");
    assert_string_equal(mounts_by_path(mounts, "/my disk", 0)->type, "fuse");
    assert_string_equal(mounts_by_path(mounts, "/home/link/a", 40)->type, "lustre");
    assert_null(mounts_by_path(mounts, ".../a", 0)->path);
    assert_null(mounts_by_id(mounts, 21)->volume);
    assert_string_equal(mounts_by_id(mounts, 20)->volume, "boot:8:1");
}

UNIT_TEST(the_slowest_rank_is_that_of_the_largest_sum)
{
    write_file(xstrdup("/scratch/a"), 0, 60);
    write_file(xstrdup("/scratch/a"), 1, 100);
    write_file(xstrdup("/scratch/a"), 0, 60);
    file_totals_fill(totals, "n1", part);
    assert_int_equal(shared_file("/scratch/a")->rank_count, 2);
    assert_int_equal(shared_file("/scratch/a")->slowest_rank.rank, 0);
    assert_int_equal(shared_file("/scratch/a")->slowest_rank.bytes, 120);
}

UNIT_TEST(only_a_file_that_was_folded_before_is_a_lower_bound)
{
    const int count = 200000;

    write_file(xstrdup("/scratch/early"), 0, 1);
    for (int i = 0; i < count; i++)
        write_file(xasprintf("/scratch/%d", i), 0, 2);
    write_file(xstrdup("/scratch/early"), 0, 1000);
    write_file(xstrdup("/scratch/late"), 0, 1000);
    file_totals_fill(totals, "n1", part);

    assert_true(shared_file("/scratch/early")->row.lower_bound);
    assert_false(shared_file("/scratch/late")->row.lower_bound);
    assert_in_range(table_count(&part->files), 1, 2 * files_spec.part_limit + 1);

    const struct directory_row *directory =
        table_find(&part->directories, &(struct directory_row){.path = "/scratch"});
    assert_int_equal(directory->file_count, count + 2);
    assert_int_equal(directory->use.write_bytes, 2 * count + 2001);
}

UNIT_TEST(long_paths_are_abbreviated_when_they_are_many_but_stay_apart)
{
    size_t length = 0;

    for (int i = 0; i < 500; i++)
        write_file(xasprintf("/scratch/%02000d%02000d", i, 0), 0, 1 + i);
    file_totals_fill(totals, "n1", part);
    TABLE_FOR_EACH (const struct file_row, file, &part->files) {
        length += strlen(file->path);
        if (file->use.write_bytes == 500)
            assert_int_equal(strlen(file->path), 4009);
    }
    assert_int_equal(table_count(&part->files), 500);
    assert_in_range(length, 0, 200000);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(a_path_is_on_the_deepest_mount_unless_its_device_is_known),
        TEST(the_slowest_rank_is_that_of_the_largest_sum),
        TEST(only_a_file_that_was_folded_before_is_a_lower_bound),
        TEST(long_paths_are_abbreviated_when_they_are_many_but_stay_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
