#include "lib/api/dcprof.h"
#include "tests/unit/unit.h"

UNIT_TEST(fields_are_read_in_the_units_of_the_json)
{
    static const char json[] =
        "{\"schema\":1,\"ranks\":[{\"rank\":3,\"node\":\"n1\",\"time\":{\"mpi_s\":1.5},"
        "\"lifetime_ns\":{\"count\":2,\"sum\":9,\"bins\":[]}},{\"other\":true}]}";
    dcprof_profile *profile = dcprof_read_json(json, sizeof json - 1);
    dcprof_record row;
    const char *text;
    int64_t number;
    double real;

    assert_int_equal(dcprof_first_row(profile, "ranks", &row), 1);
    assert_true(dcprof_get_int(row, "rank", &number) == 1 && number == 3);
    assert_true(dcprof_get_int(row, "lifetime_ns.sum", &number) == 1 && number == 9);
    assert_true(dcprof_get_real(row, "time.mpi_s", &real) == 1 && real == 1.5);
    assert_true(dcprof_get_text(row, "node", &text) == 1 && strcmp(text, "n1") == 0);
    assert_int_equal(dcprof_get_int(row, "retransmits", &number), 0);
    assert_int_equal(dcprof_set_real(row, "time.mpi_s", 0.000003), 0);
    assert_true(dcprof_get_real(row, "time.mpi_s", &real) == 1 && real == 0.000003);

    assert_int_equal(dcprof_next_row(&row), 1);
    assert_true(dcprof_get_int(row, "other", &number) == 1 && number == 1);
    assert_int_equal(dcprof_next_row(&row), 0);
    dcprof_destroy(profile);
}

#define assert_refused(call, cause) \
    assert_int_equal(call, -1);     \
    assert_contains(dcprof_error(), cause)

UNIT_TEST(mistakes_are_named)
{
    dcprof_profile *profile = dcprof_create();
    dcprof_record row;
    int64_t number;

    assert_refused(dcprof_new_row(profile, "flies", &row), "no table 'flies'");
    assert_int_equal(dcprof_new_row(profile, "files", &row), 0);
    assert_refused(dcprof_set_int(row, "raeds", 1), "files has no field 'raeds'");
    assert_refused(dcprof_set_int(row, "reads", -1), "reads: expected a whole number");
    assert_refused(dcprof_set_int(row, "path", 1), "path: expected text");
    assert_refused(dcprof_get_int(row, "path", &number), "does not hold a number");
    assert_refused(dcprof_observe(row, "reads", 1), "does not hold a histogram");
    dcprof_add_row(profile, row);
    dcprof_first_row(profile, "files", &row);
    assert_refused(dcprof_set_text(row, "path", "/a"), "is a key");
    assert_refused(dcprof_set_text(dcprof_summary(profile), "state", "fine"), "complete|partial");
    dcprof_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_read_in_the_units_of_the_json),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
