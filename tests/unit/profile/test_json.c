#include "lib/profile/decimal.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "tests/unit/profile/samples.h"
#include "tests/unit/unit.h"

static struct profile *read_text(const char *json)
{
    struct error error;
    struct profile *profile = profile_read_json(json, strlen(json), &error);

    if (!profile)
        fail_msg("%s", error.text);
    return profile;
}

static void assert_same_record(record_type type, const void *a, const void *b)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->record)
            assert_same_record(column->record, column_value(column, a), column_value(column, b));
        else if (column->storage == STORAGE_HISTOGRAM)
            assert_memory_equal(column_value(column, a), column_value(column, b),
                                offsetof(struct histogram, bins[HISTOGRAM_BINS]));
        else
            assert_int_equal(column_compare(column, a, b), 0);
    }
}

UNIT_TEST(profiles_round_trip)
{
    for (unsigned seed = 1; seed <= 100; seed++) {
        sample_seed(seed);
        struct profile *original = sample_profile();
        profile_finish(original);
        char *first = sample_json(profile_copy(original));
        struct profile *read = read_text(first);

        assert_same_record(profile_columns, original, read);
        char *second = sample_json(read);
        assert_string_equal(first, second);
        free(first);
        free(second);
        profile_destroy(original);
    }
}

UNIT_TEST(a_part_says_as_much_as_a_profile)
{
    for (unsigned seed = 1; seed <= 50; seed++) {
        sample_seed(seed);
        struct profile *original = sample_profile();
        table_clear(&original->steps);
        char *expected = sample_json(profile_copy(original));
        char *actual = sample_json(sample_via_part(original));

        assert_string_equal(expected, actual);
        free(expected);
        free(actual);
    }
}

UNIT_TEST(values_are_written_as_documented)
{
    struct profile *profile = profile_create();

    profile->job.start_us = 1700000000000010;
    profile->totals.counters.usage.cpu_user_us = 2000000;
    profile->totals.time.mpi_us = 0;
    text_set(&profile->job.name, "caf\xe9");
    text_set(&profile->job.account, "\xc2\x9b\xc2\xb5");
    histogram_add(&profile->totals.counters.net.lifetime_ns, 5);

    char *json = sample_json(profile);
    assert_contains(json, "\"start\":1700000000.00001,");
    assert_contains(json, "\"cpu_user_s\":2.0,\"cpu_system_s\":null");
    assert_contains(json, "\"account\":\"\\u009b\xc2\xb5\"");
    assert_contains(json, "\"mpi_s\":0.0,");
    assert_contains(json, "\"name\":\"caf\\\\xe9\"");
    assert_contains(json, "{\"count\":1,\"sum\":5,\"min\":5,\"max\":5,\"bins\":[0,0,0,1]");
    free(json);
}

UNIT_TEST(other_writers_spellings_are_read)
{
    struct profile *profile = read_text(
        " {\r\n \"later\": [{\"x\": \"]\"}], \"totals\" : {\"cpu_user_s\": 1.5e-05, \"new\": 1,\n"
        "\"cpu_system_s\": 3}, \"files\": [ ], \"schema\": 1 }\r\n");

    assert_int_equal(profile->totals.counters.usage.cpu_user_us, 15);
    assert_int_equal(profile->totals.counters.usage.cpu_system_us, 3000000);
    profile_destroy(profile);
}

UNIT_TEST(members_may_come_in_any_order_and_spelling)
{
    struct profile *profile = read_text(
        "{\"schema\":1,\"files\":[{\"lower_bound\":true,\"writes\":4,\"re\\u0061ds\":3,"
        "\"reads_x\":[9],\"read_sizes\":{\"bins\":[0,3],\"p50\":1,\"sum\":1e3,\"count\" :3},"
        "\"opens\":null,\"path\":\"/a\\\\xff\"}]}");
    const struct file_row *file = (const struct file_row *)profile->files.rows;

    assert_string_equal(file->path, "/a\xff");
    assert_true(file->row.lower_bound);
    assert_int_equal(file->use.reads, 3);
    assert_int_equal(file->use.writes, 4);
    assert_int_equal(file->use.opens, NONE);
    assert_int_equal(file->use.read_sizes.bins[1], 3);
    assert_int_equal(histogram_sum(&file->use.read_sizes), 1000);
    profile_destroy(profile);
}

UNIT_TEST(a_profile_that_is_cut_anywhere_is_refused)
{
    sample_seed(1);
    struct profile *profile = sample_profile();
    struct buffer json = {0};
    struct error error;

    profile_write_part(profile, &json);
    for (size_t length = 1; length < json.length - 1; length += 1 + length / 200) {
        assert_null(profile_read_json(json.data, length, &error));
        assert_contains(error.text, "cut short");
    }
    buffer_free(&json);
    profile_destroy(profile);
}

UNIT_TEST(bad_json_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"", "expected a JSON object"},
        {"{}", "not a dcprof profile"},
        {"{\"schema\":2,\"job\":7}", "has schema 2"},
        {"{\"schema\":1", "cut short"},
        {"{\"schema\":1,\"files\":[{\"path\":\"a", "cut short"},
        {"{\"schema\":1,}", "not valid JSON"},
        {"{\"schema\":1} x", "more text follows"},
        {"{\"schema\":1,\"state\":\"fine\"}", "state: expected complete|partial|running"},
        {"{\"schema\":1,\"files\":[{},{\"reads\":-1}]}", "files: row 2: reads: expected a whole"},
        {"{\"schema\":1,\"files\":[{\"reads\":9223372036854775808}]}", "reads: expected a whole"},
        {"{\"schema\":1,\"files\":[null]}", "row 1: expected an object"},
        {"{\"schema\":1,\"job\":{\"start\":1e300}}", "job: start: expected seconds"},
        {"{\"schema\":1,\"totals\":{\"lifetime_ns\":3}}", "expected a histogram"},
        {"{\"schema\":1,\"series\":[{\"slots\":{\"start\":1,\"width_s\":0,\"values\":[1]}}]}",
         "expected a series"},
        {"{\"schema\":1,\"job\":[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]}", "nesting too deep"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error;

        assert_null(profile_read_json(cases[i][0], strlen(cases[i][0]), &error));
        assert_contains(error.text, cases[i][1]);
    }
}

UNIT_TEST(long_paths_cannot_pass_the_size_limits)
{
    struct profile *profile = profile_create();
    char path[4096] = {0};

    memset(path, 1, sizeof path - 1);
    for (int i = 0; i < 1000; i++) {
        memcpy(path, (char[]){(char)('a' + i / 32), (char)('A' + i % 32)}, 2);
        profile_files(profile, &(struct file_row){.path = path})->use.reads = 7;
    }
    char *json = sample_json(profile_copy(profile));
    assert_in_range(strlen(json), 2000000, 8000000);
    free(json);

    int64_t reads = 0;
    profile = sample_via_part(profile);
    TABLE_FOR_EACH (const struct file_row, file, &profile->files)
        reads += file->use.reads;
    assert_int_equal(reads, 7000);
    profile_destroy(profile);
}

static void assert_described(record_type type, struct words *names)
{
    COLUMNS_FOR_EACH (column, type) {
        struct words inner = {0};

        if (column->merge == MERGE_KEY && column != type() && column[-1].merge != MERGE_KEY)
            fail_msg("key %s comes after a column that is none", column->name);
        if (column->record)
            assert_described(column->record, column->type == COLUMN_INLINE ? names : &inner);
        words_clear(&inner);
        if (column->type == COLUMN_INLINE)
            continue;
        bool summable = column->storage != STORAGE_REAL && column->storage != STORAGE_TEXT;
        bool ordered = column->storage <= STORAGE_TEXT;
        if (words_contain(names, column->name) || !*column->description ||
            (column->merge == MERGE_SUM ? !summable : !ordered && column->merge != MERGE_DERIVED))
            fail_msg("column %s is repeated, undescribed or cannot merge so", column->name);
        words_add(names, column->name);
    }
}

UNIT_TEST(every_column_is_unique_described_and_can_merge)
{
    struct profile *profile = profile_create();

    for (size_t i = 0; i <= PROFILE_TABLE_COUNT; i++) {
        struct words names = {0};

        assert_described(
            i < PROFILE_TABLE_COUNT ? profile->tables[i].spec->columns : profile_columns, &names);
        words_clear(&names);
    }
    profile_destroy(profile);
}

static void assert_read_as_by_strtod(const char *text)
{
    double ours, theirs = strtod(text, NULL);

    assert_true(decimal_parse_short_real((struct json_slice){text, strlen(text)}, &ours));
    assert_memory_equal(&ours, &theirs, sizeof ours);
}

UNIT_TEST(short_reals_are_rounded_as_by_strtod)
{
    /* The ends of the range, and numbers at or next to the middle between two doubles. */
    static const char *const cases[] = {
        "0",
        "0.00000000000000001",
        "9999999999999999999",
        "9007199254740993",
        "9007199254740995",
        "9007199254740993.01",
        "4503599627370496.5",
        "4503599627370496.51",
        "4503599627370497.49",
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_read_as_by_strtod(cases[i]);
    sample_seed(1);
    for (int round = 0; round < 100000; round++) {
        char text[JSON_SAFE_DIGITS + 1] = "";
        int64_t length = 3 + sample_below(JSON_SAFE_DIGITS - 2);

        for (int i = 0; i < length; i++)
            text[i] = (char)('0' + sample_below(10));
        text[1 + sample_below(length - 2)] = '.';
        assert_read_as_by_strtod(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(profiles_round_trip),
        cmocka_unit_test(a_part_says_as_much_as_a_profile),
        cmocka_unit_test(values_are_written_as_documented),
        cmocka_unit_test(other_writers_spellings_are_read),
        cmocka_unit_test(members_may_come_in_any_order_and_spelling),
        cmocka_unit_test(a_profile_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(bad_json_is_refused_with_its_cause),
        cmocka_unit_test(long_paths_cannot_pass_the_size_limits),
        cmocka_unit_test(every_column_is_unique_described_and_can_merge),
        cmocka_unit_test(short_reals_are_rounded_as_by_strtod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
