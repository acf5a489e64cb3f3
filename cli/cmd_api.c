#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client/client.h"
#include "cli/command.h"

enum {
    SILENCE_TIMEOUT_S = 120
};

/* Writes the body as it arrives, so that the live stream works too. */
static bool write_chunk(const char *data, size_t length, void *context)
{
    (void)context;
    return fwrite(data, 1, length, stdout) == length && fflush(stdout) == 0;
}

/* What a URL cannot hold is escaped, and the rest is left as it was typed. */
static char *append_path(const char *typed)
{
    struct buffer path = {0};

    buffer_puts(&path, typed[0] == '/' ? "" : strncmp(typed, "api/", 4) == 0 ? "/" : "/api/v1/");
    for (const unsigned char *byte = (const unsigned char *)typed; *byte; byte++)
        buffer_printf(&path, *byte <= ' ' || *byte > '~' || *byte == '#' ? "%%%02X" : "%c", *byte);
    return buffer_take(&path);
}

static int get(struct client *client, const char *typed, struct error *error)
{
    char *path = append_path(typed);
    struct http_request request = {
        .path = path, .on_data = write_chunk, .silence_timeout_s = SILENCE_TIMEOUT_S};
    struct http_response response;
    int status = client_send(client, request, &response, error);

    if (status == 0 && response.status != 200) {
        http_response_error(&response, error);
        status = error_prefix(error, "status %ld", response.status);
    }
    buffer_free(&response.body);
    free(path);
    return status;
}

static int run(int argc, char **argv)
{
    int option = getopt_long(argc, argv, ":", (const struct option[]){{0}}, NULL);
    struct error error;

    if (option != -1)
        return option_error(option, argv);
    if (optind != argc - 1)
        return usage_error("api takes one path, such as /api/v1/jobs");

    struct client *client = client_open(&error);
    int status = client ? get(client, argv[optind], &error) : -1;
    client_close(client);
    if (ferror(stdout)) /* which ended the request; main says why */
        return EXIT_FAILURE;
    return status < 0 ? command_failed(&error) : EXIT_SUCCESS;
}

const struct command api_command = {
    .name = "api",
    .summary = "make an authenticated GET request to the server, for scripts",
    .help = "usage: dcprof api PATH\n\n"
            "Prints the server's answer. For any status but 200 it prints the reason on\n"
            "standard error and exits with 1. A PATH without a leading / is below /api/v1/.\n\n"
            "examples:\n"
            "  dcprof api '/api/v1/jobs?name=solver&limit=5'\n"
            "  dcprof api jobs/4127/steps/0 | jq .totals\n"
            "  dcprof api openapi.json\n",
    .run = run,
};
