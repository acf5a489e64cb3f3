#include <getopt.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/watch/follow.h"
#include "lib/util/parse.h"

enum {
    DEFAULT_WAIT_S = 15
};

static int parse_options(int argc, char **argv, struct load_options *load, const char **node,
                         struct watcher *watcher)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"count", required_argument, NULL, 'n'},
        {"node", required_argument, NULL, 'N'},
        {"summary", no_argument, NULL, 's'},
        {"each", no_argument, NULL, 'e'},
        {"wait", required_argument, NULL, 'w'},
        {"run", required_argument, NULL, 'r'},
        {"cluster", required_argument, NULL, 'c'},
        {0},
    };

    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        switch (option) {
        case 'j':
            watcher->display.json = true;
            break;
        case 'n':
            if (!parse_int(optarg, 1, INT64_MAX, &watcher->max_lines))
                return usage_error("--count takes a number of lines, not '%s'", optarg);
            break;
        case 'N':
            *node = optarg;
            break;
        case 's':
        case 'e':
            watcher->summarise = option == 's' ? SUMMARISE_ALWAYS : SUMMARISE_NEVER;
            break;
        case 'w':
            if (!parse_real(optarg, 0, INT32_MAX, &load->wait_s))
                return usage_error("--wait takes a number of seconds, not '%s'", optarg);
            break;
        case 'r':
        case 'c':
            *(option == 'r' ? &load->run : &load->cluster) = optarg;
            break;
        default:
            return option_error(option, argv);
        }
    }
    if (*node)
        watcher->summarise = SUMMARISE_NEVER;
    return optind == argc - 1 ? EXIT_SUCCESS : usage_error("watch takes one job");
}

static int run(int argc, char **argv)
{
    struct load_options load = {.wait_s = DEFAULT_WAIT_S};
    struct watcher watcher = {.max_lines = NONE};
    const char *node = NULL;
    struct job_name name;
    struct error error;
    int status = parse_options(argc, argv, &load, &node, &watcher);

    if (status)
        return status;
    if (!job_name_parse(argv[optind], &name))
        return usage_error("'%s' is not a job such as 123, 123.0, 123_4 or 123+1", argv[optind]);
    if (follow_job(&name, &load, node, &watcher, &error) < 0)
        status = command_failed(&error);
    watcher_clear(&watcher);
    return status;
}

const struct command watch_command = {
    .name = "watch",
    .summary = "follow a running job's nodes, like vmstat",
    .help = "usage: dcprof watch [OPTION]... JOB\n\n"
            "Prints a line for each node and interval, until the job ends. A node's first line\n"
            "is its average since the step began. A pending job is waited for.\n\n"
            "First come vmstat's columns for the whole node, in bytes. Between the bars are\n"
            "this job's: cpus kept busy, TCP bytes (tx, rx) and retransmits, file bytes (read,\n"
            "write) and system calls, a second. After 40 lines, + or - marks a figure whose last\n"
            "20 are over 5% above or below the 20 before. > marks a lower bound.\n\n"
            "Last is the split of the ranks' time, in percent: computing (cmp), MPI, GPU\n"
            "libraries, file I/O (io), network, kernel (krn), asleep (slp), and ready but\n"
            "without a CPU (rdy). A stall or deadlock of the whole job is named after 10 s.\n\n"
            "  --node NAME      only this node; says so if it is silent for 10 s\n"
            "  --summary        one line for all nodes, and those that stand out; the default\n"
            "                   beyond 16 nodes. Node columns are means, job columns sums\n"
            "  --each           a line for each node, however many\n"
            "  --json           one object a line\n"
            "  --count N        stop after N lines\n"
            "  --wait SECONDS   how long a running job may take to start a profiled step (15)\n"
            "  --run RUN, --cluster NAME   as for report\n\n"
            "examples:\n  dcprof watch 4127\n  dcprof watch --json --node n2 4127.0 | jq .cpus\n",
    .run = run,
};
