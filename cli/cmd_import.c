#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/threads.h"
#include "lib/import/import.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"

enum {
    OPTION_FILE = 1, /* how getopt returns a word that is no option */
    OPTION_NODE,
    OPTION_RANK,
    OPTION_THREADS,
};

/* A file, or a --node or --rank, in the order given. */
struct import_operand {
    int option;
    struct import_path value;
};

struct import_arguments {
    struct import_operand *operands;
    size_t count;
    size_t file_count;
    struct import_options import;
    struct output_options output;
};

static int add_operand(struct import_arguments *arguments, int option, const char *text)
{
    struct import_operand *operand = &arguments->operands[arguments->count++];

    *operand = (struct import_operand){option, {.rank = NONE}};
    if (option == OPTION_FILE) {
        operand->value.path = text;
        arguments->file_count++;
    } else if (option == OPTION_NODE) {
        operand->value.node = text;
        return *text ? 0 : usage_error("--node needs a name");
    } else if (strcmp(text, "auto") == 0) {
        operand->value.rank = IMPORT_RANK_AUTO;
    } else if (!parse_int(text, 0, INT32_MAX, &operand->value.rank)) {
        return usage_error("--rank takes a number from 0, or auto, not '%s'", text);
    }
    return 0;
}

static int parse_arguments(struct import_arguments *arguments, int argc, char **argv)
{
    static const struct option options[] = {
        {"node", required_argument, NULL, OPTION_NODE},
        {"rank", required_argument, NULL, OPTION_RANK},
        {"threads", required_argument, NULL, OPTION_THREADS},
        OUTPUT_LONG_OPTIONS,
        {0},
    };
    int option, status = 0;

    while (!status &&
           (option = getopt_long(argc, argv, "-:" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1) {
        if (option == OPTION_FILE || option == OPTION_NODE || option == OPTION_RANK)
            status = add_operand(arguments, option, optarg);
        else if (option == OPTION_THREADS)
            status = threads_option(optarg, &arguments->import.threads);
        else
            status = output_option(&arguments->output, option, argv);
    }
    while (!status && optind < argc)
        add_operand(arguments, OPTION_FILE, argv[optind++]);
    if (status || arguments->file_count > 0)
        return status;
    if (isatty(STDIN_FILENO))
        return usage_error("import needs a file, a directory, or - for standard input");
    return add_operand(arguments, OPTION_FILE, "-");
}

/* --node and --rank apply to the files after them. If the command line ends with one, each applies
 * to the files before it instead. */
static void apply_option(struct import_arguments *arguments, int option)
{
    struct import_path current = {.rank = NONE};
    bool backwards = false;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->operands[i].option == option || arguments->operands[i].option == OPTION_FILE)
            backwards = arguments->operands[i].option == option;
    for (size_t i = 0; i < arguments->count; i++) {
        struct import_operand *operand =
            &arguments->operands[backwards ? arguments->count - 1 - i : i];

        if (operand->option == option)
            current = operand->value;
        else if (operand->option == OPTION_FILE && option == OPTION_NODE)
            operand->value.node = current.node;
        else if (operand->option == OPTION_FILE)
            operand->value.rank = current.rank;
    }
}

/* strace -ff writes a log for each thread, and the logs of living threads are open together. */
static void allow_many_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int import_and_write(const struct import_arguments *arguments,
                            const struct import_path *paths)
{
    struct error error;

    for (size_t i = 0; i < arguments->file_count; i++) {
        int status = output_check_input(&arguments->output, paths[i].path);

        if (status)
            return status;
    }
    allow_many_files();

    struct profile *profile =
        import_paths(paths, arguments->file_count, &arguments->import, &error);
    if (!profile)
        return command_failed(&error);
    int status = output_write(profile, &arguments->output);
    profile_destroy(profile);
    return status;
}

static int run(int argc, char **argv)
{
    struct import_path *paths = xcalloc((size_t)argc, sizeof *paths);
    struct import_arguments arguments = {
        .operands = xcalloc((size_t)argc, sizeof *arguments.operands),
        .import = {.threads = threads_default(),
                   .progress = isatty(STDERR_FILENO),
                   .warn = log_line},
    };
    int status = parse_arguments(&arguments, argc, argv) ?: output_check(&arguments.output);

    apply_option(&arguments, OPTION_NODE);
    apply_option(&arguments, OPTION_RANK);
    for (size_t i = 0, files = 0; i < arguments.count; i++)
        if (arguments.operands[i].option == OPTION_FILE)
            paths[files++] = arguments.operands[i].value;
    if (!status)
        status = import_and_write(&arguments, paths);
    free(arguments.operands);
    free(paths);
    return status;
}

const struct command import_command = {
    .name = "import",
    .summary = "report on BCC logs, strace logs and packet captures",
    .help = "usage: dcprof import [OPTION]... FILE...\n\n"
            "Reads BCC TCP logs, strace logs, pcap and pcapng captures and saved profiles, plain\n"
            "or gzipped, and merges them into one report. FILE may be a directory, or - for\n"
            "standard input.\n\n"
            "  --node NAME        the node that the files after it came from\n"
            "  --rank N|auto      their rank; auto numbers the logs from 0\n"
            "  --threads N        threads for captures; the result is the same for any\n"
            "\n" OUTPUT_HELP "\n"
            "examples:\n"
            "  strace -f -ttt -T -y -o app.strace ./app; dcprof import app.strace\n"
            "  dcprof import --node n1 logs/n1 --node n2 logs/n2 --html -o report.html\n"
            "  dcprof import --csv connections traffic.pcapng.gz\n",
    .run = run,
};
