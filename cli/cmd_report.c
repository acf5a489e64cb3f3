#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/load.h"
#include "cli/output.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "lib/wire/assembly.h"

enum {
    MAX_WAIT_S = 366 * 86400
};

static int parse_options(int argc, char **argv, struct load_options *load,
                         struct output_options *output)
{
    static const struct option options[] = {
        {"wait", required_argument, NULL, 'w'},
        {"run", required_argument, NULL, 'r'},
        {"cluster", required_argument, NULL, 'c'},
        OUTPUT_LONG_OPTIONS,
        {0},
    };
    int option, status;

    while ((option = getopt_long(argc, argv, ":" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1) {
        if (option == 'w') {
            if (!parse_real(optarg, 0, MAX_WAIT_S, &load->wait_s))
                return usage_error("--wait takes a number of seconds, not '%s'", optarg);
        } else if (option == 'r') {
            load->run = optarg;
        } else if (option == 'c') {
            load->cluster = optarg;
        } else if ((status = output_option(output, option, argv))) {
            return status;
        }
    }
    if (optind != argc - 1)
        return usage_error("report takes one job or file; `dcprof list` shows your jobs");
    load->is_srun_summary = load->wait_s > 0 && output->format == OUTPUT_BRIEF;
    if (!load_names_job(argv[optind]) && (status = output_check_input(output, argv[optind])))
        return status;
    return output_check(output);
}

/* A collector that no task joined has counted only zeros. */
static bool measured_nothing(const struct profile *profile)
{
    return !profile->nodes.rows || profile->totals.counters.usage.process_count == 0;
}

/* A brief report has no room to mark which figures are too low, so a partial profile gets one line
 * that says why. */
static int explain_partial(const struct profile *profile, const char *name)
{
    struct node_loss loss = assembly_find_loss(profile);

    if (measured_nothing(profile) && loss.reason)
        log_line("no profile of %s: %s", name, loss.reason);
    else
        log_line("the profile is incomplete. %s What there is: dcprof report %s",
                 loss.sentence ?: "Some nodes sent no final figures.", name);
    return EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
    struct load_options load = {0};
    struct output_options output = {0};
    struct error error;
    int status = parse_options(argc, argv, &load, &output);

    if (status)
        return status;

    struct profile *profile = load_profile_with(argv[optind], &load, &error);
    if (!profile)
        return command_failed(&error);
    if (text_equal(profile->state, "partial") &&
        (load.is_srun_summary || (measured_nothing(profile) && output.format <= OUTPUT_BRIEF)))
        status = explain_partial(profile, argv[optind]);
    else
        status = output_write(profile, &output);
    profile_destroy(profile);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "show what a job did, and what to change",
    .help = "usage: dcprof report [OPTION]... JOB|FILE\n\n"
            "JOB is what Slurm prints: 123, 123.0, 123.batch, 123_4 or 123+1. A job without a\n"
            "step is the merge of its steps; a running job shows its figures so far.\n"
            "FILE holds a saved profile or a batch of parts; - is standard input.\n\n"
            "  --wait SECONDS     wait until the job has ended, at most this long\n"
            "  --run RUN          an earlier attempt of a requeued job; see `list --runs`\n"
            "  --cluster NAME     where one server holds several clusters\n\n" OUTPUT_HELP
            "\nexamples:\n"
            "  dcprof report 4127\n"
            "  dcprof report --section files,ranks 4127.0\n"
            "  dcprof report --wait 3600 --html -o solver.html 4127\n",
    .run = run,
};
