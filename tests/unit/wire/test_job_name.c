#include "lib/profile/value.h"
#include "lib/wire/job_name.h"
#include "tests/unit/unit.h"

UNIT_TEST(every_spelling_is_split)
{
    static const struct {
        const char *text;
        struct job_name name;
    } cases[] = {
        {"123", {123, NONE, NONE, "123", ""}},
        {"123.batch", {123, NONE, NONE, "123", "batch"}},
        {"123_0", {123, 0, NONE, "123_0", ""}},
        {"123+1.0", {123, NONE, 1, "123+1", "0"}},
        {"4294967295_4294967295.0+1",
         {UINT32_MAX, UINT32_MAX, NONE, "4294967295_4294967295", "0+1"}},
        {0},
    };
    struct job_name name;

    for (size_t i = 0; cases[i].text; i++) {
        assert_true(job_name_parse(cases[i].text, &name));
        assert_memory_equal(&name, &cases[i].name, sizeof name);
    }
}

UNIT_TEST(anything_else_is_no_job)
{
    static const char *const texts[] = {
        "",       "-1",          " 1",      "1.",
        ".0",     "1_",          "1_2_3",   "1_2+3",
        "1.0.0",  "./123",       "1.0/..",  "123.json",
        "123.gz", "12345678901", "1_[1-4]", "1.00000000000000000000000000000000",
        NULL};
    struct job_name name;

    for (size_t i = 0; texts[i]; i++)
        if (job_name_parse(texts[i], &name))
            fail_msg("'%s' was taken for a job", texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_split),
        cmocka_unit_test(anything_else_is_no_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
