#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/config/config.h"
#include "lib/util/alloc.h"
#include "tests/unit/unit.h"

static struct config config;
static struct error error;

static int load(const char *text)
{
    int fd = memfd_create("conf", 0);
    char path[32];

    dprintf(fd, "%s", text);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int status = config_load(&config, path, &error);
    close(fd);
    return status;
}

UNIT_TEST(a_file_as_people_save_it)
{
    assert_int_equal(load("\xef\xbb\xbf# banner\r\n\r\n[site]\r\n  url = https://a:1\r\n"
                          "\tca_file=/ca ; why\r\n[server]\r\nport = 2K"),
                     0);
    assert_string_equal(config.site.url, "https://a:1");
    assert_string_equal(config.site.ca_file, "/ca");
    assert_int_equal(config.server.port, 2048);
    assert_string_equal(config.site.reporter_user, "dcprof");
}

UNIT_TEST(comments_quotes_and_pasted_spaces_are_no_part_of_a_value)
{
    assert_int_equal(
        load("[site] # ours\nurl =\xc2\xa0https://a:1  # checked\nca_file = \"/my ca\"\n"
             "job_link = https://b/#{job}\n[plugin]\nenabled = 'no'\t# for now\nusers = # all\n"),
        0);
    assert_string_equal(config.site.url, "https://a:1");
    assert_string_equal(config.site.ca_file, "/my ca");
    assert_string_equal(config.site.job_link, "https://b/#{job}");
    assert_string_equal(config.plugin.users, "");
    assert_false(config.plugin.enabled);
}

UNIT_TEST(errors_give_the_line_and_the_nearest_key)
{
    static const char *const cases[][2] = {
        {"[site]\n\nca_fiel = x\n",
         ":3: unknown key 'ca_fiel' in [site]; the nearest is 'ca_file'"},
        {"[sever]\ndatabase = x\n", "'database' belongs in [server], not in [sever]"},
        {"[server]\nport = many\n", ":2: port is 'many'; expected a whole number"},
        {"# ours\r[plugin]\renabled = no\r", ":1: a line ends in CR alone"},
        {"[site]\nurl\n", ":2: expected [section] or key = value"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(load(cases[i][0]), -1);
        assert_contains(error.text, cases[i][1]);
    }
}

UNIT_TEST(a_file_that_cannot_be_opened_gives_the_cause)
{
    assert_int_equal(config_load(&config, "/no/such.conf", &error), -1);
    assert_int_equal(errno, ENOENT);
    assert_string_equal(error.text, "/no/such.conf: No such file or directory");
}

UNIT_TEST(a_long_value_is_refused_rather_than_cut)
{
    char text[3000];

    snprintf(text, sizeof text, "# %01200d\n[site]\nurl = %01200d\n", 0, 0);
    assert_int_equal(load(text), -1);
    assert_contains(error.text, ":3: the line is longer");
}

UNIT_TEST(every_default_is_a_valid_value)
{
#define LINE(type, name, initial, description) #name " = " initial "\n"
#define SECTION(section, KEYS) "[" #section "]\n" KEYS(LINE)
    if (load(CONFIG_SECTIONS(SECTION)) < 0)
        fail_msg("%s", error.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_as_people_save_it),
        cmocka_unit_test(comments_quotes_and_pasted_spaces_are_no_part_of_a_value),
        cmocka_unit_test(errors_give_the_line_and_the_nearest_key),
        cmocka_unit_test(a_file_that_cannot_be_opened_gives_the_cause),
        cmocka_unit_test(a_long_value_is_refused_rather_than_cut),
        cmocka_unit_test(every_default_is_a_valid_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
