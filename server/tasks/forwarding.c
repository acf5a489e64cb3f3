/* POSTs each finished step's profile to the site's endpoint: at least once, and again if a late
 * part changes it. */
#include <openssl/sha.h>
#include <string.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/hex.h"
#include "lib/util/log.h"
#include "lib/wire/http.h"
#include "server/store/outbox.h"
#include "server/tasks/tasks.h"

enum {
    TIMEOUT_S = 60,
    MAX_DOUBLINGS = 10, /* of a second */
    MAX_ENDPOINT_PAUSE_S = 60,
    MAX_RETRY_AFTER_S = 3600,
};

/* The endpoint will never take this profile, though it may take the next. */
static bool is_refusal(long status)
{
    return status == 400 || status == 413 || status == 422;
}

/* Between half and all of the doubled delay, so that retries spread out. */
static int64_t backoff_us(int64_t failures, int64_t retry_after_s)
{
    int64_t half_us = (US_PER_S << value_min(failures, MAX_DOUBLINGS)) / 2;

    return value_max(half_us + clock_monotonic_us() % half_us,
                     value_min(or_zero(retry_after_s), MAX_RETRY_AFTER_S) * US_PER_S);
}

/* From the content, because the store's keys are used again after a restore. */
static char *idempotency_header(const struct buffer *body)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char text[2 * SHA256_DIGEST_LENGTH + 1];

    hex_encode(allocated(SHA256((const unsigned char *)body->data, body->length, digest)),
               sizeof digest, text);
    return xasprintf("Idempotency-Key: %s", text);
}

static int post(struct background_task *task, const struct delivery *delivery,
                struct http_response *response, struct error *error)
{
    const char *url = task->server->config->server.forward_url;
    char *header = idempotency_header(&delivery->packed);
    struct http_request request = {
        .method = "POST",
        .path = url[strlen(url) - 1] == '/' ? "/" : "",
        .body = delivery->packed.data,
        .body_length = delivery->packed.length,
        .header = header,
        .timeout_s = TIMEOUT_S,
    };
    int status = http_send(task->endpoint, &request, response, error);

    free(header);
    if (status == 0 && response->status / 100 != 2)
        return error_set(error, "%s answered with status %ld", url, response->status);
    return status;
}

/* Returns when to try again, or NONE. */
static int64_t deliver(struct background_task *task, const struct delivery *delivery)
{
    struct metrics *metrics = &task->server->metrics;
    struct http_response response;
    struct error error;
    int status = post(task, delivery, &response, &error);

    buffer_free(&response.body);
    if (status == 0) {
        metrics->forwarded_profiles++;
        return NONE;
    }
    metrics->forward_failures++;
    log_line("forwarding: %s; %s", error.text,
             is_refusal(response.status) ? "that profile is not sent again" : "will try again");
    if (is_refusal(response.status))
        return NONE;

    int64_t delay_us = backoff_us(delivery->failures, response.retry_after_s);
    task->next_us = clock_monotonic_us() + value_min(delay_us, MAX_ENDPOINT_PAUSE_S * US_PER_S);
    return clock_wall_us() + delay_us;
}

int task_forward(struct background_task *task, struct error *error)
{
    struct store *store = task->server->store;
    struct delivery delivery = {0};

    if (!task->endpoint || clock_monotonic_us() < task->next_us)
        return 0;

    int found = store_due_delivery(store, clock_wall_us(), &delivery, error);
    if (found > 0 && store_end_delivery(store, &delivery, deliver(task, &delivery), error) < 0)
        found = -1;
    buffer_free(&delivery.packed);
    return found;
}
