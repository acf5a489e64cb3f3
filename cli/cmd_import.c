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
struct word {
    int option;
    struct import_path value;
};

struct request {
    struct word *words;
    size_t count;
    size_t file_count;
    struct import_options import;
    struct output_options output;
};

static int take_word(struct request *request, int option, const char *text)
{
    struct word *word = &request->words[request->count++];

    *word = (struct word){option, {.rank = NONE}};
    if (option == OPTION_FILE) {
        word->value.path = text;
        request->file_count++;
    } else if (option == OPTION_NODE) {
        word->value.node = text;
        return *text ? 0 : usage_error("--node needs a name");
    } else if (strcmp(text, "auto") == 0) {
        word->value.rank = IMPORT_RANK_AUTO;
    } else if (!parse_int(text, 0, INT32_MAX, &word->value.rank)) {
        return usage_error("--rank takes a number from 0, or auto, not '%s'", text);
    }
    return 0;
}

static int parse_arguments(struct request *request, int argc, char **argv)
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
            status = take_word(request, option, optarg);
        else if (option == OPTION_THREADS)
            status = threads_option(optarg, &request->import.threads);
        else
            status = output_option(&request->output, option, argv);
    }
    while (!status && optind < argc)
        take_word(request, OPTION_FILE, argv[optind++]);
    if (status || request->file_count > 0)
        return status;
    if (isatty(STDIN_FILENO))
        return usage_error("import needs a file, a directory, or - for standard input");
    return take_word(request, OPTION_FILE, "-");
}

/* An option speaks for the files after it; but if one comes last, each speaks for those before. */
static void apply_option(struct request *request, int option)
{
    struct import_path current = {.rank = NONE};
    bool backwards = false;

    for (size_t i = 0; i < request->count; i++)
        if (request->words[i].option == option || request->words[i].option == OPTION_FILE)
            backwards = request->words[i].option == option;
    for (size_t i = 0; i < request->count; i++) {
        struct word *word = &request->words[backwards ? request->count - 1 - i : i];

        if (word->option == option)
            current = word->value;
        else if (word->option == OPTION_FILE && option == OPTION_NODE)
            word->value.node = current.node;
        else if (word->option == OPTION_FILE)
            word->value.rank = current.rank;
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

static int import_and_write(const struct request *request, const struct import_path *paths)
{
    struct error error;

    for (size_t i = 0; i < request->file_count; i++) {
        int status = output_check_input(&request->output, paths[i].path);

        if (status)
            return status;
    }
    allow_many_files();

    struct profile *profile = import_paths(paths, request->file_count, &request->import, &error);
    if (!profile)
        return command_failed(&error);
    int status = output_write(profile, &request->output);
    profile_destroy(profile);
    return status;
}

static int run(int argc, char **argv)
{
    struct import_path *paths = xcalloc((size_t)argc, sizeof *paths);
    struct request request = {
        .words = xcalloc((size_t)argc, sizeof *request.words),
        .import = {.threads = threads_default(),
                   .progress = isatty(STDERR_FILENO),
                   .warn = log_line},
    };
    int status = parse_arguments(&request, argc, argv) ?: output_check(&request.output);

    apply_option(&request, OPTION_NODE);
    apply_option(&request, OPTION_RANK);
    for (size_t i = 0, files = 0; i < request.count; i++)
        if (request.words[i].option == OPTION_FILE)
            paths[files++] = request.words[i].value;
    if (!status)
        status = import_and_write(&request, paths);
    free(request.words);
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
