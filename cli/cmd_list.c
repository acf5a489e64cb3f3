#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client/client.h"
#include "cli/client/listing.h"
#include "cli/client/times.h"
#include "cli/command.h"
#include "lib/findings/findings.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"

enum {
    DEFAULT_ROWS = 20,
    PAGE_ROWS = 1000,
};

/* Each option's place in `options`. Those up to UNTIL are also the server's parameters. */
enum {
    USER,
    NAME,
    STATE,
    OUTCOME,
    FINDING,
    CLUSTER,
    SORT,
    SEARCH,
    NODE,
    MOUNT,
    SINCE,
    UNTIL,
    LIMIT,
    ALL,
    MOUNTS,
    NODES,
    RUNS,
    JSON,
    OPTION_COUNT
};

static const struct option options[] = {
    {"user", required_argument, NULL, USER},
    {"name", required_argument, NULL, NAME},
    {"state", required_argument, NULL, STATE},
    {"outcome", required_argument, NULL, OUTCOME},
    {"finding", required_argument, NULL, FINDING},
    {"cluster", required_argument, NULL, CLUSTER},
    {"sort", required_argument, NULL, SORT},
    {"search", required_argument, NULL, SEARCH},
    {"node", required_argument, NULL, NODE},
    {"mount", required_argument, NULL, MOUNT},
    {"since", required_argument, NULL, SINCE},
    {"until", required_argument, NULL, UNTIL},
    {"limit", required_argument, NULL, LIMIT},
    {"all", no_argument, NULL, ALL},
    {"mounts", no_argument, NULL, MOUNTS},
    {"nodes", no_argument, NULL, NODES},
    {"runs", no_argument, NULL, RUNS},
    {"json", no_argument, NULL, JSON},
    {0},
};

struct list_query {
    const char *given[OPTION_COUNT]; /* empty for an option without a value */
    char times[2][32];
    int64_t limit;
    enum listing listing;
};

static bool has_any_option(const struct list_query *query, int first, int last)
{
    while (first <= last && !query->given[first])
        first++;
    return first <= last;
}

static int check_choice(const char *option, const char *value, const char *choices)
{
    char *word = xasprintf(" %s,", value ? value : ""), *list = xasprintf(" %s,", choices);
    bool valid = !value || strstr(list, word);

    free(word);
    free(list);
    return valid ? EXIT_SUCCESS
                 : usage_error("--%s takes one of %s, not '%s'", option, choices, value);
}

static int check_outcomes(const char *list)
{
    char *copy = list ? xstrdup(list) : NULL;
    struct buffer choices = {0};
    int status = EXIT_SUCCESS;

    for (const char *c = JOB_OUTCOMES; *c; c++)
        buffer_append(&choices, *c == '|' ? ", " : c, *c == '|' ? 2 : 1);
    for (char *rest = copy; rest && status == EXIT_SUCCESS;)
        status = check_choice("outcome", strsep(&rest, ","), choices.data);
    buffer_free(&choices);
    free(copy);
    return status;
}

/* Not an error: a newer server may know rules that this client does not. */
static void warn_of_unknown_finding(const char *id)
{
    if (!id || findings_is_verdict(id))
        return;

    const char *nearest = findings_nearest_rule(id);
    if (strcmp(id, nearest) != 0)
        log_line("there is no finding '%s'; the nearest is '%s'", id, nearest);
}

static int convert_values(struct list_query *query)
{
    const char **given = query->given;
    double seconds;

    for (int option = SINCE; option <= UNTIL; option++) {
        if (!given[option])
            continue;
        if (!times_parse_point(given[option], time(NULL), &seconds))
            return usage_error(
                "--%s takes a time such as 2h, 3d, 14:30 or 2026-03-01T14:30, not '%s'",
                options[option].name, given[option]);
        snprintf(query->times[option - SINCE], sizeof query->times[0], "%.3f", seconds);
        given[option] = query->times[option - SINCE];
    }
    if (given[LIMIT] && !parse_int(given[LIMIT], 1, INT32_MAX, &query->limit))
        return usage_error("--limit takes a number of rows, not '%s'", given[LIMIT]);
    warn_of_unknown_finding(given[FINDING]);
    if (check_choice("sort", given[SORT], "start, lost") || check_outcomes(given[OUTCOME]))
        return EXIT_USAGE;
    return check_choice("state", given[STATE], "running, complete, partial");
}

static int choose_listing(struct list_query *query)
{
    const char **given = query->given;

    if (given[MOUNTS] || given[NODES]) {
        query->listing = given[MOUNTS] ? LISTING_MOUNTS : LISTING_NODES;
        if (has_any_option(query, USER, MOUNT) || (given[MOUNTS] && given[NODES]))
            return usage_error(
                "--mounts and --nodes each go only with --since, --until and --limit");
    } else if (given[ALL] && !given[MOUNT] != !given[NODE] &&
               !has_any_option(query, USER, SEARCH)) {
        query->listing = LISTING_LOAD;
    } else {
        query->listing = given[ALL] || given[USER] ? LISTING_ALL_JOBS : LISTING_OWN_JOBS;
    }
    return EXIT_SUCCESS;
}

static int parse_options(int argc, char **argv, struct list_query *query)
{
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option >= OPTION_COUNT)
            return option_error(option, argv);
        query->given[option] = optarg ? optarg : "";
    }
    if (optind < argc)
        return usage_error("list takes only options; to look for '%s', use --search", argv[optind]);
    return convert_values(query) ? EXIT_USAGE : choose_listing(query);
}

static struct json_object *fetch_page(const struct list_query *query, int64_t rows,
                                      const char *cursor)
{
    static const char *const routes[] = {
        [LISTING_OWN_JOBS] = "/api/v1/jobs?mine=1", [LISTING_ALL_JOBS] = "/api/v1/jobs",
        [LISTING_LOAD] = "/api/v1/site/load",       [LISTING_MOUNTS] = "/api/v1/site/mounts",
        [LISTING_NODES] = "/api/v1/site/nodes",
    };
    struct buffer path = {0};
    char limit[24];

    buffer_puts(&path, routes[query->listing]);
    url_append_query(&path, "all",
                     query->listing == LISTING_ALL_JOBS && query->given[ALL] ? "1" : NULL);
    for (int option = 0; option <= UNTIL; option++)
        url_append_query(&path, option == SEARCH ? "q" : options[option].name,
                         query->given[option]);
    snprintf(limit, sizeof limit, "%d", rows < PAGE_ROWS ? (int)rows : PAGE_ROWS);
    url_append_query(&path, "limit", limit);
    url_append_query(&path, "cursor", cursor);

    struct json_object *answer = client_ask("GET", path.data);
    buffer_free(&path);
    return answer;
}

/* Returns the last page, with the jobs of all pages in it. */
static struct json_object *fetch_all_pages(const struct list_query *query)
{
    struct json_object *answer = fetch_page(query, query->limit, NULL);

    for (int64_t left = query->limit - PAGE_ROWS; left > 0 && answer_text(answer, "next");
         left -= PAGE_ROWS) {
        struct json_object *page = fetch_page(query, left, answer_text(answer, "next"));
        struct json_object *jobs = json_object_object_get(answer, "jobs");
        struct json_object *more = json_object_object_get(page, "jobs");

        for (size_t i = 0; more && i < json_object_array_length(more); i++)
            json_object_array_add(jobs, json_object_get(json_object_array_get_idx(more, i)));
        if (page)
            json_object_object_add(page, "jobs", json_object_get(jobs));
        json_object_put(answer);
        answer = page;
    }
    return answer;
}

static int run(int argc, char **argv)
{
    struct list_query query = {.limit = DEFAULT_ROWS};
    int status = parse_options(argc, argv, &query);

    if (status)
        return status;

    struct json_object *answer = fetch_all_pages(&query);
    if (!answer)
        return EXIT_FAILURE;
    if (query.given[JSON]) {
        answer_print(answer);
        return EXIT_SUCCESS;
    }
    size_t rows = listing_print(query.listing, answer, query.given[RUNS]);
    fflush(stdout);
    if (rows == 0)
        log_line(has_any_option(&query, USER, NODES)
                     ? "nothing matches"
                     : "you have no profiled jobs; add --dcprof to srun, sbatch or salloc");
    else if (answer_text(answer, "next") && !query.given[LIMIT])
        log_line("there are more; --limit N shows them");
    if (rows > 0 && (query.listing == LISTING_LOAD || query.listing == LISTING_MOUNTS))
        log_line("bytes through mapped files, io_uring and AIO are not counted");
    json_object_put(answer);
    return EXIT_SUCCESS;
}

const struct command list_command = {
    .name = "list",
    .summary = "list your jobs; for staff, the site's",
    .help =
        "usage: dcprof list [OPTION]...\n\n"
        "Lists profiled jobs, newest first, each with how it ended, its costliest finding and\n"
        "the time lost to that finding.\n\n"
        "  --name NAME, --user USER, --cluster NAME, --finding ID\n"
        "  --outcome X[,Y]    completed, failed, signal, timeout, cancelled, out_of_memory,\n"
        "                     preempted or node_failure\n"
        "  --state STATE      of the profile: running, complete or partial\n"
        "  --search TEXT      a job ID, or part of a name, account or partition\n"
        "  --node NAME, --mount PATH     jobs that used it\n"
        "  --since TIME, --until TIME    2h or 3d ago, 14:30, 2026-03-01T14:30, Unix seconds\n"
        "  --sort lost        most node-seconds lost first, to all findings together\n"
        "  --limit N          20 by default\n"
        "  --runs             add each attempt's run, for `dcprof report --run`\n"
        "  --json             the server's answer\n\n"
        "for admins and support staff:\n"
        "  --all              everyone's jobs. With only --mount or --node and times (a day by\n"
        "                     default): who loaded it, and its latency against the week before\n"
        "  --mounts           the mounts that jobs spent most time in\n"
        "  --nodes            nodes that keep straggling or retransmitting (a week by default)\n\n"
        "examples:\n"
        "  dcprof list --name solver --since 7d\n"
        "  dcprof list --outcome timeout,out_of_memory\n"
        "  dcprof list --all --sort lost --since 1d\n"
        "  dcprof list --all --mount /scratch --since 14:00 --until 14:30\n",
    .run = run,
};
