#include "cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output_file.h"
#include "lib/findings/findings.h"
#include "lib/profile/json.h"
#include "lib/render/caveats.h"
#include "lib/render/csv.h"
#include "lib/render/html.h"
#include "lib/render/one_program.h"
#include "lib/render/report.h"
#include "lib/render/sections.h"
#include "lib/render/trace.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

static const char *const format_options[] = {
    [OUTPUT_BRIEF] = "--brief", [OUTPUT_JSON] = "--json",   [OUTPUT_HTML] = "--html",
    [OUTPUT_CSV] = "--csv",     [OUTPUT_TRACE] = "--trace",
};

static int check_name(const char *kind, const char *name, struct words *names)
{
    struct buffer list = {0};
    int status = EXIT_SUCCESS;

    if (!words_contain(names, name)) {
        for (size_t i = 0; i < names->count; i++)
            buffer_printf(&list, "%s%s", i ? ", " : "", names->items[i]);
        status = usage_error("no %s '%s'; there are: %s", kind, name, list.data);
    }
    buffer_free(&list);
    words_clear(names);
    return status;
}

void output_list_sections(struct words *names)
{
    for (size_t i = 0; section_name(i); i++)
        words_add(names, section_name(i));
}

void output_list_tables(struct words *names)
{
    csv_list_tables(names);
    output_list_sections(names);
}

/* A table by its own name, or else the first table of the section with that name. */
static const char *table_named(const char *name)
{
    struct words tables = {0};

    csv_list_tables(&tables);
    for (size_t i = 0; section_name(i) && !words_contain(&tables, name); i++)
        if (text_equal(name, section_name(i)))
            name = section_table(i);
    words_clear(&tables);
    return name;
}

static int choose_sections(struct output_options *options, const char *list)
{
    char *copy = xstrdup(list);
    int status = EXIT_SUCCESS;

    for (char *rest = copy; rest && status == EXIT_SUCCESS;) {
        const char *name = strsep(&rest, ",");
        struct words names = {0};

        for (size_t i = 0; section_name(i); i++)
            options->sections |= (uint32_t)text_equal(name, section_name(i)) << i;
        output_list_sections(&names);
        status = check_name("section", name, &names);
    }
    free(copy);
    return status;
}

static int choose_format(struct output_options *options, enum output_format format)
{
    struct words tables = {0};

    if (options->format != OUTPUT_TEXT && (options->format != format || format == OUTPUT_CSV))
        return usage_error("%s and %s cannot go together: there is one output at a time",
                           format_options[options->format], format_options[format]);
    options->format = format;
    if (format != OUTPUT_CSV)
        return EXIT_SUCCESS;
    options->table = table_named(optarg);
    output_list_tables(&tables);
    return check_name("table", optarg, &tables);
}

int output_option(struct output_options *options, int option, char **argv)
{
    if (option > OUTPUT_OPTION_FORMAT && option <= OUTPUT_OPTION_FORMAT + OUTPUT_TRACE)
        return choose_format(options, option - OUTPUT_OPTION_FORMAT);
    if (option == OUTPUT_OPTION_SECTION)
        return choose_sections(options, optarg);
    if (option == OUTPUT_OPTION_FULL)
        options->sections = ALL_SECTIONS;
    else if (option == OUTPUT_OPTION_PROCESS)
        options->process = optarg;
    else if (option == 'o')
        options->path = text_equal(optarg, "-") ? NULL : optarg;
    else
        return option_error(option, argv);
    return EXIT_SUCCESS;
}

static int check_writable(const char *path)
{
    struct stat status;
    char *copy = xstrdup(path);
    bool exists = stat(path, &status) == 0;
    int result = access(exists ? path : dirname(copy), W_OK);

    free(copy);
    if (exists && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    return result;
}

/* Warns if the name of -o suggests a format that was not asked for, as in `-o job.html`. */
static void suggest_format_option(const char *path)
{
    const char *suffix = strrchr(path, '.');

    for (int format = OUTPUT_JSON; suffix && format <= OUTPUT_TRACE; format++)
        if (text_equal(suffix + 1, format_options[format] + strlen("--")))
            log_line("%s will hold plain text; did you mean to add %s?", path,
                     format_options[format]);
}

int output_check(const struct output_options *options)
{
    struct error error;

    if (options->sections && options->format != OUTPUT_TEXT)
        return usage_error("--section and --full cannot go with %s",
                           format_options[options->format]);
    if (options->path && check_writable(options->path) < 0) {
        error_errno(&error, "cannot write %s", options->path);
        return command_failed(&error);
    }
    if (options->path && options->format == OUTPUT_TEXT)
        suggest_format_option(options->path);
    return EXIT_SUCCESS;
}

static bool same_file(const char *input, const char *output)
{
    struct stat in, out;

    return (text_equal(input, "-") ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 &&
           stat(output, &out) == 0 && S_ISREG(in.st_mode) && in.st_dev == out.st_dev &&
           in.st_ino == out.st_ino;
}

int output_check_input(const struct output_options *options, const char *input)
{
    if (options->path && same_file(input, options->path))
        return usage_error("-o would overwrite the input %s", input);
    return EXIT_SUCCESS;
}

int output_prepare(struct profile *profile)
{
    struct config config;
    struct error error;

    profile_finish(profile);
    if (profile->findings.rows)
        return EXIT_SUCCESS;
    if (config_load_for_user(&config, &error) < 0)
        return command_failed(&error);
    if (findings_check_config(&config.findings, &error) < 0)
        log_line("%s", error.text);
    findings_evaluate(profile, &config.findings, NULL);
    return EXIT_SUCCESS;
}

int output_deliver(const struct buffer *text, const char *path)
{
    struct error error;

    if (!path) {
        fwrite(text->data, 1, text->length, stdout);
        return EXIT_SUCCESS;
    }
    return output_file_write(path, text, &error) < 0 ? command_failed(&error) : EXIT_SUCCESS;
}

/* CSV cannot carry caveats, or the reason why a table is empty, so they go to stderr. */
static void log_caveats(const struct profile *profile, const char *table_name)
{
    const struct table *table = profile_table(profile, table_name);
    struct caveats caveats = caveats_of(profile);

    for (size_t i = 0; i < caveats.count; i++)
        if (caveats.items[i].kind == CAVEAT_INCOMPLETE || (table && !table->rows))
            log_line("%s", caveats.items[i].text);
    caveats_free(&caveats);
}

static void render(struct profile *profile, const struct output_options *options,
                   struct buffer *out)
{
    struct terminal terminal = terminal_for(options->path ? -1 : STDOUT_FILENO, out);

    switch (options->format) {
    case OUTPUT_TEXT:
        if (options->sections)
            render_sections(profile, options->sections, &terminal);
        else
            render_report(profile, options->process != NULL, &terminal);
        break;
    case OUTPUT_BRIEF:
        render_brief(profile, &terminal);
        break;
    case OUTPUT_JSON:
        profile_write_json(profile, out);
        break;
    case OUTPUT_HTML:
        render_html(profile, out);
        break;
    case OUTPUT_CSV:
        log_caveats(profile, options->table);
        render_csv(profile, options->table, out);
        break;
    case OUTPUT_TRACE:
        render_trace(profile, out);
        break;
    }
}

int output_write(struct profile *profile, const struct output_options *options)
{
    struct profile *program = NULL;
    struct buffer text = {0};
    struct error error;

    if (output_prepare(profile) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (options->format == OUTPUT_TRACE && !known(profile->job.start_us)) {
        log_line("this profile has no times, so there is no timeline to write");
        return EXIT_FAILURE;
    }
    if (options->process && !(program = profile_of_program(profile, options->process, &error)))
        return command_failed(&error);
    render(program ? program : profile, options, &text);

    int status = output_deliver(&text, options->path);
    buffer_free(&text);
    profile_destroy(program);
    return status;
}
