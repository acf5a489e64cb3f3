#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "tests/unit/profile/samples.h"
#include "tests/unit/unit.h"

enum {
    PARTS = 6
};

UNIT_TEST(any_order_and_grouping_gives_the_same_profile)
{
    for (unsigned seed = 1; seed <= 60; seed++) {
        struct profile *copies[PARTS];
        struct profile *in_order = profile_create();
        int64_t sent = NONE;

        sample_seed(seed);
        for (size_t i = 0; i < PARTS; i++) {
            struct profile *part = sample_profile();
            int64_t bytes = part->totals.counters.net.tcp_tx_bytes;

            if (bytes >= 0)
                sent = (sent < 0 ? 0 : sent) + bytes;
            copies[i] = profile_copy(part);
            profile_merge(in_order, part);
        }
        assert_int_equal(in_order->totals.counters.net.tcp_tx_bytes, sent);

        char *expected = sample_json(in_order);
        char *shuffled = sample_json(sample_merge_randomly(copies, PARTS));
        if (strcmp(expected, shuffled) != 0)
            fail_msg("seed %u depends on the order", seed);
        free(expected);
        free(shuffled);
    }
}

static void add_file(struct profile *profile, const char *path, int64_t bytes)
{
    value_add(&profile_files(profile, &(struct file_row){.path = path})->use.write_bytes, bytes);
    table_bound(&profile->files);
}

UNIT_TEST(folding_keeps_totals_exact_and_marks_what_may_be_short)
{
    enum {
        FILES = 6000
    };

    for (unsigned seed = 1; seed <= 3; seed++) {
        struct profile *parts[PARTS];
        int64_t truth[FILES] = {0};
        int64_t total = 0;

        sample_seed(seed);
        for (size_t i = 0; i < PARTS; i++) {
            parts[i] = profile_create();
            for (int n = 0; n < 3000; n++) {
                int64_t file = sample_below(FILES);
                int64_t bytes = sample_below(1 << sample_below(20));
                char *path = xasprintf("%ld", file);

                add_file(parts[i], path, bytes);
                truth[file] += bytes;
                total += bytes;
                free(path);
            }
        }
        struct profile *merged = sample_merge_randomly(parts, PARTS);
        profile_finish(merged);

        assert_int_equal(table_count(&merged->files), files_spec.limit + 1);
        TABLE_FOR_EACH (const struct file_row, file, &merged->files) {
            total -= file->use.write_bytes;
            if (!file->row.other && file->use.write_bytes != truth[strtol(file->path, NULL, 10)])
                assert_true(file->row.lower_bound);
        }
        assert_int_equal(total, 0);
        profile_destroy(merged);
    }
}

UNIT_TEST(rows_that_every_part_kept_are_exact)
{
    struct profile *merged = profile_create();

    for (int part = 0; part < 2; part++) {
        struct profile *profile = profile_create();

        add_file(profile, "shared", 1000);
        add_file(profile, part ? "second" : "first", 500);
        add_file(profile, "light", 1);
        table_trim(&profile->files, 2);
        profile_merge(merged, sample_via_part(profile));
    }
    assert_false(profile_files(merged, &(struct file_row){.path = "shared"})->row.lower_bound);
    assert_true(profile_files(merged, &(struct file_row){.path = "first"})->row.lower_bound);
    assert_int_equal(((struct file_row *)table_other(&merged->files))->use.write_bytes, 2);
    profile_destroy(merged);
}

UNIT_TEST(light_processes_are_summed_by_name)
{
    struct profile *profile = profile_create();
    int64_t greps = 0;

    for (int pid = 1; pid <= 5000; pid++) {
        struct process_row key = {.node = "n1", .pid = pid, .comm = pid % 2 ? "grep" : "sed"};

        profile_processes(profile, &key)->counters.usage.cpu_user_us = pid;
    }
    profile_finish(profile);
    assert_null(table_other(&profile->processes));
    assert_int_equal(((struct process_row *)profile->processes.rows)->pid, NONE);
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (text_equal(process->comm, "grep"))
            greps += process->counters.usage.cpu_user_us;
    assert_int_equal(greps, 2500 * 2500);
    profile_destroy(profile);
}

UNIT_TEST(sums_saturate_and_nulls_stay_null)
{
    struct profile *a = profile_create();
    struct profile *b = profile_create();

    a->totals.packets = b->totals.packets = INT64_MAX - 1;
    b->totals.connections = 0;
    profile_merge(a, b);
    assert_int_equal(a->totals.packets, INT64_MAX);
    assert_int_equal(a->totals.connections, 0);
    assert_int_equal(a->totals.counters.net.retransmits, NONE);
    profile_destroy(a);
}

static struct profile *step(const char *id, const char *node, const char *state, int64_t exit_code)
{
    struct profile *profile = profile_create();

    text_set(&profile->job.step, id);
    text_set(&profile->job.name, id);
    text_set(&profile->state, state);
    profile->job.exit_code = exit_code;
    profile->job.cpus = 16;
    profile->job.node_count = 1;
    profile_nodes(profile, &(struct node_row){.node = node});
    return profile;
}

UNIT_TEST(a_job_is_its_steps_within_one_allocation)
{
    struct profile *job = profile_create();

    profile_add_step(job, step("batch", "n1", "complete", 0));
    profile_add_step(job, step("0", "n2", "partial", 137));
    assert_null(job->job.step);
    assert_string_equal(job->job.name, "batch");
    assert_string_equal(job->state, "partial");
    assert_int_equal(job->job.exit_code, 0);
    assert_int_equal(job->job.cpus, 16);
    assert_int_equal(job->job.node_count, 2);
    assert_int_equal(table_count(&job->steps), 2);
    profile_destroy(job);
}

/* The node's interface carries a byte each microsecond. */
static struct profile *watching_n1(const char *id, int64_t start_us, int64_t end_us)
{
    struct profile *profile = step(id, "n1", "complete", 0);
    struct node_row *node = (struct node_row *)profile->nodes.rows;

    node->start_us = start_us;
    node->end_us = end_us;
    node->stats.node_wide.elapsed_us = end_us - start_us;
    profile_devices(profile, &(struct device_row){.node = "n1", .kind = "interface"})->in_bytes =
        end_us - start_us;
    return profile;
}

UNIT_TEST(node_wide_figures_count_once_where_steps_overlap)
{
    struct profile *job = profile_create();

    profile_add_step(job, watching_n1("0", 10, 30));
    profile_add_step(job, watching_n1("1", 40, 45));
    assert_int_equal(((struct device_row *)job->devices.rows)->in_bytes, 25);
    profile_add_step(job, watching_n1("batch", 0, 100));
    profile_add_step(job, watching_n1("2", 50, 90));
    assert_int_equal(((struct device_row *)job->devices.rows)->in_bytes, 100);
    assert_int_equal(((struct node_row *)job->nodes.rows)->stats.node_wide.elapsed_us, 100);
    assert_int_equal(job->quality.blind_spots.count, 0);
    profile_add_step(job, watching_n1("3", 99, 9000000));
    profile_add_step(job, watching_n1("4", 8000000, 12000000));
    assert_contains(job->quality.blind_spots.items[0], "only part of the job");
    profile_destroy(job);
}

UNIT_TEST(only_concurrent_steps_add_to_the_memory_ceiling)
{
    static const int64_t spans[][2] = {{0, 10}, {10, 20}, {11, 30}, {12, 15}, {30, 40}};
    struct profile *job = profile_create();

    for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
        struct profile *part = step((char[]){(char)('0' + i), 0}, "n1", "complete", 0);

        part->job.start_us = spans[i][0];
        part->job.end_us = spans[i][1];
        ((struct node_row *)part->nodes.rows)->stats.step.peak_memory_bytes = 1 << 30;
        profile_add_step(job, part);
    }
    profile_finish(job);
    assert_int_equal(job->job.memory_ceiling_bytes, INT64_C(3) << 30);
    assert_contains(job->quality.blind_spots.items[0], "peak memory may be higher");
    profile_destroy(job);
}

/* Row `number` weighs number / 3, so weights tie and then the first path wins. The paths have every
 * length up to 300. */
static struct failed_lookup_row *numbered_row(struct profile *profile, int number)
{
    char *path = xasprintf("/%d%*s", 9999 - number, number % 300, "");
    struct failed_lookup_row *row =
        profile_failed_lookups(profile, &(struct failed_lookup_row){.path = path});

    free(path);
    return row;
}

UNIT_TEST(a_trim_keeps_the_heaviest_whatever_their_order)
{
    enum {
        ROWS = 601 /* a prime, so that each stride visits them all */
    };

    for (int stride = 1; stride < ROWS; stride += 13) {
        struct profile *profile = profile_create();
        int kept = stride - 1, folded = ROWS - kept;
        int64_t folded_sum = 0;

        for (int i = 0; i < ROWS; i++) {
            int number = i * stride % ROWS;

            numbered_row(profile, number)->count = number / 3;
            folded_sum += number < folded ? number / 3 : 0;
        }
        table_trim(&profile->failed_lookups, (size_t)kept);

        const struct failed_lookup_row *other = table_other(&profile->failed_lookups);
        assert_int_equal(other->count, folded_sum);
        assert_int_equal(other->row.folded_rows, folded);
        for (int number = 0; number < ROWS; number++)
            assert_int_equal(numbered_row(profile, number)->count,
                             number < folded ? NONE : number / 3);
        profile_destroy(profile);
    }
}

UNIT_TEST(bins_add_and_saturate)
{
    struct histogram into = {.count = 1, .bins = {INT64_MAX, INT64_MAX - 2, 5, [47] = 1}};
    struct histogram from = {.count = 1, .bins = {INT64_MAX, 3, 0, 6, [47] = 1}};
    const int64_t expected[HISTOGRAM_BINS] = {INT64_MAX, INT64_MAX, 5, 6, [47] = 2};

    histogram_merge(&into, &from);
    assert_memory_equal(into.bins, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_grouping_gives_the_same_profile),
        cmocka_unit_test(folding_keeps_totals_exact_and_marks_what_may_be_short),
        cmocka_unit_test(rows_that_every_part_kept_are_exact),
        cmocka_unit_test(light_processes_are_summed_by_name),
        cmocka_unit_test(sums_saturate_and_nulls_stay_null),
        cmocka_unit_test(a_job_is_its_steps_within_one_allocation),
        cmocka_unit_test(node_wide_figures_count_once_where_steps_overlap),
        cmocka_unit_test(only_concurrent_steps_add_to_the_memory_ceiling),
        cmocka_unit_test(a_trim_keeps_the_heaviest_whatever_their_order),
        cmocka_unit_test(bins_add_and_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
