#include "cli/client/links.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/client/client.h"
#include "cli/client/times.h"
#include "cli/command.h"
#include "lib/util/log.h"
#include "lib/wire/job_name.h"

struct link_arguments {
    const char *job, *cluster, *run, *link;
    char lifetime[32];
    bool revoke, list;
};

static int parse_options(int argc, char **argv, bool takes_job, struct link_arguments *arguments)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, 'r'},     {"cluster", required_argument, NULL, 'c'},
        {"expires", required_argument, NULL, 'e'}, {"revoke", optional_argument, NULL, 'x'},
        {"list", no_argument, NULL, 'l'},          {0},
    };
    struct job_name name;
    double seconds;

    for (int option;
         (option = getopt_long(argc, argv, ":", options + (takes_job ? 0 : 2), NULL)) != -1;) {
        switch (option) {
        case 'r':
            arguments->run = optarg;
            break;
        case 'c':
            arguments->cluster = optarg;
            break;
        case 'e':
            if (!times_parse_length(optarg, &seconds))
                return usage_error("--expires takes a length such as 30m, 12h or 7d, not '%s'",
                                   optarg);
            snprintf(arguments->lifetime, sizeof arguments->lifetime, "%.3f", seconds);
            break;
        case 'x':
            arguments->revoke = true;
            arguments->link = optarg;
            break;
        case 'l':
            arguments->list = true;
            break;
        default:
            return option_error(option, argv);
        }
    }
    bool needs_job = takes_job && !arguments->list && !arguments->link;
    if (!takes_job && arguments->revoke && !arguments->link && optind < argc)
        return usage_error("a link's number follows an equals sign: --revoke=%s", argv[optind]);
    if (argc - optind != needs_job)
        return usage_error(needs_job ? "%s takes one job" : "%s takes no argument here", argv[0]);
    arguments->job = argv[optind];
    if (needs_job && !job_name_parse(arguments->job, &name))
        return usage_error("'%s' is not a job such as 123, 123_4 or 123+1", arguments->job);
    return EXIT_SUCCESS;
}

static void print_links(struct json_object *links)
{
    printf("%8s  %-12s  %-16s  %s\n", "LINK", "SHOWS", "MADE", "EXPIRES");
    for (size_t i = 0; i < json_object_array_length(links); i++) {
        struct json_object *link = json_object_array_get_idx(links, i);
        const char *job = answer_text(link, "job");

        printf("%8s  %-12s  %-16s  %s\n", answer_text(link, "id"), job ? job : "(login)",
               times_format(answer_number(link, "created")).text,
               times_format(answer_number(link, "expires")).text);
    }
}

static void print_new_link(struct json_object *link, const char *job)
{
    struct quantity expires = times_format(answer_number(link, "expires"));

    puts(answer_text(link, "url"));
    fflush(stdout);
    if (job)
        log_line("whoever has this link can see all of job %s until %s; to end it: dcprof share "
                 "--revoke=%s",
                 job, expires.text, answer_text(link, "id"));
    else
        log_line("this link shows all that you may see until %s, so keep it to yourself",
                 expires.text);
}

int links_run(int argc, char **argv, bool takes_job)
{
    struct link_arguments arguments = {0};
    struct buffer path = {0};
    int status = parse_options(argc, argv, takes_job, &arguments);

    if (status)
        return status;
    buffer_puts(&path, arguments.link ? "/api/v1/links/" : "/api/v1/links");
    url_append_escaped(&path, arguments.link ? arguments.link : "");
    url_append_query(&path, "job", arguments.job);
    url_append_query(&path, "cluster", arguments.cluster);
    url_append_query(&path, "run", arguments.run);
    url_append_query(&path, "lifetime", arguments.lifetime[0] ? arguments.lifetime : NULL);

    struct json_object *answer = client_ask(arguments.list     ? "GET"
                                            : arguments.revoke ? "DELETE"
                                                               : "POST",
                                            path.data);
    buffer_free(&path);
    if (!answer)
        return EXIT_FAILURE;
    if (arguments.list)
        print_links(answer);
    else if (arguments.revoke)
        printf("revoked %s link%s\n", answer_text(answer, "revoked"),
               units_plural(answer_number(answer, "revoked")));
    else
        print_new_link(answer, arguments.job);
    json_object_put(answer);
    return EXIT_SUCCESS;
}
