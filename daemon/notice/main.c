/* dcprof-notice: tells the server why a node has no part for a step, so that the step's summary and
 * report can give the reason at once. It works when dcprofd does not, and so runs outside the
 * container, has no spool and tries only once. */
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/profile/json.h"
#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/text.h"
#include "lib/wire/http.h"
#include "lib/wire/launcher.h"
#include "lib/wire/part_kind.h"
#include "lib/wire/step_job.h"

enum {
    UPLOAD_TIMEOUT_S = 10,
    LIFETIME_S = 30, /* in case munged or the name service hangs */
};

static int become_reporter(const struct site_config *site, struct error *error)
{
    struct account account;

    if (account_by_name(site->reporter_user, &account, error) < 0)
        return -1;
    if (account.uid == 0)
        return error_set(error, "reporter_user must not be root");
    if (setgroups(0, NULL) < 0 || setgid(account.gid) < 0 || setuid(account.uid) < 0)
        return error_errno(error, "cannot become %s", account.name);
    return 0;
}

static void write_batch(const struct step_notice *notice, struct buffer *out)
{
    struct profile *part = profile_create();
    char *reason = xasprintf("%s could not be profiled: %s.", notice->step.node, notice->reason);

    step_describe_job(&notice->step, &part->job);
    part->job.start_us = part->job.updated_us = clock_wall_us();
    text_set(&part->part.node, notice->step.node);
    text_set(&part->part.kind, part_kind_name(PART_LOST));
    part->part.round = 0;
    words_add(&part->quality.blind_spots, reason);

    buffer_printf(out, "{\"schema\":%d,\"gather\":\"direct\",\"parts\":[", PROFILE_SCHEMA);
    profile_write_part(part, out);
    buffer_puts(out, "]}");
    profile_destroy(part);
    free(reason);
}

static int upload(const struct config *config, const struct step_notice *notice,
                  struct error *error)
{
    const struct http_options options = {.site = &config->site,
                                         .token_file = config->reporter.token_file};
    struct http_client *client = http_client_create(&options, error);
    struct http_response response = {0};
    struct buffer batch = {0};
    char path[128];

    if (!client)
        return -1;
    write_batch(notice, &batch);
    snprintf(path, sizeof path, "/api/v1/jobs/%" PRIu32 "/steps/%s", notice->step.key.job_id,
             notice->step.key.step);
    const struct http_request request = {.method = "POST",
                                         .path = path,
                                         .body = batch.data,
                                         .body_length = batch.length,
                                         .timeout_s = UPLOAD_TIMEOUT_S};
    int status = http_send(client, &request, &response, error);
    if (status == 0 && response.status / 100 != 2)
        status = http_response_error(&response, error);
    buffer_free(&response.body);
    buffer_free(&batch);
    http_client_destroy(client);
    return status;
}

int main(int argc, char **argv)
{
    static struct config config;
    static struct step_notice notice;
    struct error error;

    if (argc != 2 || read(LAUNCHER_PAYLOAD_FD, &notice, sizeof notice) != sizeof notice) {
        fputs("dcprof-notice is run by the SPANK plugin, not by hand.\n", stderr);
        return 2;
    }
    alarm(LIFETIME_S);
    log_init("dcprof-notice", true);
    log_line("no profile of %" PRIu32 ".%s: %s", notice.step.key.job_id, notice.step.key.step,
             notice.reason);
    if (config_load(&config, argv[1], &error) < 0 || become_reporter(&config.site, &error) < 0 ||
        upload(&config, &notice, &error) < 0) {
        log_line("cannot tell the server: %s", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
