#include "bcc_follower/options.h"

#include <getopt.h>
#include <strings.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"

const char options_usage[] =
    "usage: mpirun --map-by ppr:1:node dcprof-gather LOG... [OPTION...]\n"
    "Follows each node's BCC logs, and gathers a summary for each process to rank 0.\n"
    "\n"
    "LOG is one of:\n"
    "  --accept_file F, --connect_file F, --connlat_file F, --life_file F, --retrans_file F\n"
    "  -file F -type T         T is ACCEPT, CONNECT, CONNLAT, LIFE or RETRANS, or TCPLIFE etc.\n"
    "\n"
    "  -o, --output F          replace F with each new result (default: print it)\n"
    "  -p, --port [N]          serve the result on 127.0.0.1, port N (5000), to you and root\n"
    "  --any_user              serve it to every user of this machine\n"
    "  --polling_interval S    seconds between gathers (5)\n"
    "  --buffer_capacity N     summaries for each node; lighter processes are summed (10000)\n"
    "  --rounds N              stop after N gathers (default: at SIGINT or SIGTERM)\n"
    "\n"
    "Example: mpirun --map-by ppr:1:node dcprof-gather --life_file /tmp/life.log -o net.txt -p\n";

enum {
    DEFAULT_PORT = 5000,
    OPTION_FILE = 256,
    OPTION_TYPE,
    OPTION_ANY_USER,
    OPTION_INTERVAL,
    OPTION_CAPACITY,
    OPTION_ROUNDS,
    OPTION_LOG, /* plus its tool */
};

static const struct option known_options[] = {
    {"accept_file", required_argument, NULL, OPTION_LOG + BCC_ACCEPT},
    {"connect_file", required_argument, NULL, OPTION_LOG + BCC_CONNECT},
    {"connlat_file", required_argument, NULL, OPTION_LOG + BCC_CONNLAT},
    {"life_file", required_argument, NULL, OPTION_LOG + BCC_LIFE},
    {"retrans_file", required_argument, NULL, OPTION_LOG + BCC_RETRANS},
    {"file", required_argument, NULL, OPTION_FILE},
    {"type", required_argument, NULL, OPTION_TYPE},
    {"output", required_argument, NULL, 'o'},
    {"port", optional_argument, NULL, 'p'},
    {"any_user", no_argument, NULL, OPTION_ANY_USER},
    {"polling_interval", required_argument, NULL, OPTION_INTERVAL},
    {"buffer_capacity", required_argument, NULL, OPTION_CAPACITY},
    {"rounds", required_argument, NULL, OPTION_ROUNDS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct parser {
    struct options *options;
    char **argv;
    /* -file and -type come in either order. */
    const char *file;
    enum bcc_tool type;
};

static int add_log(struct options *options, const char *path, enum bcc_tool tool,
                   struct error *error)
{
    for (size_t i = 0; i < options->log_count; i++)
        if (strcmp(options->logs[i].path, path) == 0)
            return error_set(error, "%s is named twice, and would be counted twice", path);
    if (options->log_count == MAX_LOGS)
        return error_set(error, "more than %d logs", MAX_LOGS);
    options->logs[options->log_count].path = path;
    options->logs[options->log_count++].tool = tool;
    return 0;
}

static int take_type(struct parser *parser, const char *text, struct error *error)
{
    static const char *const names[] = {[BCC_ACCEPT] = "ACCEPT",
                                        [BCC_CONNECT] = "CONNECT",
                                        [BCC_CONNLAT] = "CONNLAT",
                                        [BCC_LIFE] = "LIFE",
                                        [BCC_RETRANS] = "RETRANS"};
    const char *name = strncasecmp(text, "TCP", 3) == 0 ? text + 3 : text;

    if (parser->type)
        return error_set(error, "each -type needs a -file");
    for (parser->type = BCC_ACCEPT; parser->type < ARRAY_SIZE(names); parser->type++)
        if (strcasecmp(name, names[parser->type]) == 0)
            return 0;
    return error_set(error, "-type is '%s'; expected ACCEPT, CONNECT, CONNLAT, LIFE or RETRANS",
                     text);
}

static int take_count(const char *name, const char *text, int64_t max, int64_t *value,
                      struct error *error)
{
    if (parse_int(text, 1, max, value))
        return 0;
    return error_set(error, "%s is '%s'; expected a whole number from 1 to %jd", name, text,
                     (intmax_t)max);
}

/* getopt sees an optional value only when it is attached. */
static int take_port(struct parser *parser, struct error *error)
{
    const char *next = parser->argv[optind];
    const char *text = optarg;

    if (!text && next && *next != '-')
        text = parser->argv[optind++];
    parser->options->port = DEFAULT_PORT;
    return text ? take_count("--port", text, UINT16_MAX, &parser->options->port, error) : 0;
}

static int take_option(struct parser *parser, int option, struct error *error)
{
    struct options *options = parser->options;

    switch (option) {
    case OPTION_FILE:
        if (parser->file)
            return error_set(error, "each -file needs a -type");
        parser->file = optarg;
        return 0;
    case OPTION_TYPE:
        return take_type(parser, optarg, error);
    case 'o':
        options->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        return 0;
    case 'p':
        return take_port(parser, error);
    case OPTION_ANY_USER:
        options->any_user = true;
        return 0;
    case OPTION_INTERVAL:
        if (parse_real(optarg, 0.01, 1e6, &options->interval_s))
            return 0;
        return error_set(error, "--polling_interval is '%s'; expected seconds, from 0.01", optarg);
    case OPTION_CAPACITY:
        return take_count("--buffer_capacity", optarg, 1000000, &options->capacity, error);
    case OPTION_ROUNDS:
        return take_count("--rounds", optarg, INT32_MAX, &options->rounds, error);
    case 'h':
        options->help = true;
        return 0;
    case ':':
        return error_set(error, "%s needs a value", parser->argv[optind - 1]);
    case '?':
        return error_set(error, "unknown option %s", parser->argv[optind - 1]);
    default:
        return add_log(options, optarg, option - OPTION_LOG, error);
    }
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    struct parser parser = {.options = options, .argv = argv};

    *options = (struct options){.interval_s = 5, .capacity = 10000};
    for (int option;
         (option = getopt_long_only(argc, argv, "+:o:p::h", known_options, NULL)) > 0;) {
        if (take_option(&parser, option, error) < 0)
            return -1;
        if (!parser.file || !parser.type)
            continue;
        if (add_log(options, parser.file, parser.type, error) < 0)
            return -1;
        parser = (struct parser){.options = options, .argv = argv};
    }
    if (optind < argc)
        return error_set(error, "unexpected '%s'; a log follows an option such as --life_file",
                         argv[optind]);
    if (parser.file || parser.type)
        return error_set(error, "-file and -type go together");
    if (options->log_count == 0 && !options->help)
        return error_set(error, "no log to follow; name one, as in --life_file F");
    return 0;
}
