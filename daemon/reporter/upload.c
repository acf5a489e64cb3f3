#include "daemon/reporter/upload.h"

#include <inttypes.h>
#include <string.h>

#include "lib/util/gzip.h"
#include "lib/util/url.h"
#include "lib/wire/http.h"

enum {
    MAX_JSON_BYTES = 16 << 20
};

#define BATCH_HEAD "{\"schema\":1,\"gather\":\"%s\",\"parts\":["

static const char *text_after(const struct packed_part *part)
{
    return part->next ? "," : "]}";
}

/* Gzip streams may be concatenated, and dcprof-server stores each part's stream as it is. So a part
 * is compressed only once, on its own node. */
static void concatenate_gzip(const struct batch_upload *upload, struct buffer *gzipped)
{
    struct buffer head = {0};

    buffer_printf(&head, BATCH_HEAD, upload->gather);
    gzip_compress_quickly(head.data, head.length, gzipped);
    buffer_free(&head);
    for (const struct packed_part *part = upload->parts; part; part = part->next) {
        buffer_append(gzipped, part->body, part->length);
        gzip_compress_quickly(text_after(part), strlen(text_after(part)), gzipped);
    }
}

/* A site's own endpoint gets a single gzip stream, because some readers stop after the first. */
static int recompress(struct batch_upload *upload, struct buffer *gzipped)
{
    struct buffer json = {0};
    int status = 0;

    buffer_printf(&json, BATCH_HEAD, upload->gather);
    for (const struct packed_part *part = upload->parts; part && status == 0; part = part->next) {
        status = gzip_inflate(part->body, part->length, MAX_JSON_BYTES, &json, &upload->error);
        buffer_puts(&json, text_after(part));
        if (status == 0 && json.length > MAX_JSON_BYTES)
            status = error_set(&upload->error, "larger than %d bytes of JSON", MAX_JSON_BYTES);
    }
    if (status == 0)
        gzip_compress(json.data, json.length, gzipped);
    buffer_free(&json);
    return status;
}

/* A site's own endpoint may answer 201 or 204. */
static enum upload_outcome outcome_of(long status)
{
    if (status >= 200 && status < 300)
        return UPLOAD_STORED;
    return status == 400 || status == 413 || status == 422 ? UPLOAD_REFUSED : UPLOAD_FAILED;
}

static enum upload_outcome post(struct batch_upload *upload, const struct buffer *body)
{
    const struct config *config = upload->config;
    const struct http_options options = {.site = &config->site,
                                         .token_file = config->reporter.token_file};
    struct http_response response = {0};
    struct buffer path = {0};
    enum upload_outcome outcome = UPLOAD_FAILED;

    if (!upload->client && !(upload->client = http_client_create(&options, &upload->error)))
        return UPLOAD_FAILED;
    buffer_printf(&path, "/api/v1/jobs/%" PRIu32 "/steps/", upload->key.job_id);
    url_append_escaped(&path, upload->key.step);
    const struct http_request request = {.method = "POST",
                                         .path = path.data,
                                         .body = body->data,
                                         .body_length = body->length,
                                         .timeout_s = config->reporter.upload_timeout_s};
    if (http_send(upload->client, &request, &response, &upload->error) == 0) {
        outcome = outcome_of(response.status);
        upload->status = response.status;
        upload->retry_after_s = response.retry_after_s;
        if (outcome != UPLOAD_STORED)
            http_response_error(&response, &upload->error);
    }
    buffer_free(&response.body);
    buffer_free(&path);
    return outcome;
}

void upload_send(struct batch_upload *upload)
{
    struct buffer body = {0};
    int status = 0;

    upload->status = upload->retry_after_s = 0;
    if (upload->config->reporter.token_file[0])
        status = recompress(upload, &body);
    else
        concatenate_gzip(upload, &body);
    upload->outcome = status < 0 ? UPLOAD_REFUSED : post(upload, &body);
    buffer_free(&body);
}
