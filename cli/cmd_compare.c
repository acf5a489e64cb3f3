#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/load.h"
#include "cli/output.h"
#include "lib/render/compare.h"
#include "lib/util/log.h"

static struct profile *load(const char *name)
{
    struct error error;
    struct profile *profile = load_profile(name, &error);

    if (!profile)
        log_line("%s", error.text);
    if (profile && output_prepare(profile) == EXIT_SUCCESS)
        return profile;
    profile_destroy(profile);
    return NULL;
}

static int write_comparison(const struct profile *a, const struct profile *b,
                            const struct output_options *output)
{
    struct buffer text = {0};
    struct terminal terminal = terminal_for(output->path ? -1 : STDOUT_FILENO, &text);

    if (output->format == OUTPUT_JSON)
        render_comparison_json(a, b, &text);
    else
        render_comparison(a, b, &terminal);

    int status = output_deliver(&text, output->path);
    buffer_free(&text);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_JSON},
        {"output", required_argument, NULL, 'o'},
        {0},
    };
    struct output_options output = {0};
    int option, status;

    while ((option = getopt_long(argc, argv, ":" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1) {
        status = output_option(&output, option, argv);
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (argc - optind != 2)
        return usage_error("compare takes two jobs or files, but got %d", argc - optind);
    for (int i = optind; i < argc; i++)
        if (!load_names_job(argv[i]) && (status = output_check_input(&output, argv[i])))
            return status;

    struct profile *a = load(argv[optind]);
    struct profile *b = a ? load(argv[optind + 1]) : NULL;
    status = b ? write_comparison(a, b, &output) : EXIT_FAILURE;
    profile_destroy(a);
    profile_destroy(b);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "show what changed between two runs",
    .help = "usage: dcprof compare [--json] [-o FILE] A B\n\n"
            "Shows how run B differs from run A, the largest change first, and whether calls\n"
            "became more or slower. A and B are jobs, or files written by --json.\n\n"
            "  --json             both runs' totals and findings, and every change\n"
            "  -o, --output FILE  write to FILE instead of standard output\n\n"
            "examples:\n"
            "  dcprof compare 4127 4131\n"
            "  dcprof compare before.json 4131.0\n",
    .run = run,
};
