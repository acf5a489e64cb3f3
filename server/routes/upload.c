/* Takes a batch of parts. 400, 413 and 422 tell a node that sending it again is of no use. */
#include <errno.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/gzip.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "lib/wire/pulse.h"
#include "server/merge/premerge.h"
#include "server/routes/handlers.h"
#include "server/store/parts.h"

/* As sent. Larger ones queue apart, so that a large step's end holds up no other job's upload. */
enum {
    LARGE_BODY_BYTES = 128 * 1024
};

static bool inflate_body(struct request *request)
{
    struct buffer *body = &request->body;
    struct buffer plain = {0};
    struct error error;

    if (!gzip_detect(body->data, body->length))
        return true;
    if (gzip_inflate(body->data, body->length, BATCH_MAX_BYTES, &plain, &error) < 0)
        refuse(request, errno == EFBIG ? 413 : 400, "the body: %s", error.text);
    buffer_free(body);
    *body = plain;
    return request->reply.status == 200;
}

static bool read_batch(struct request *request, struct batch *batch)
{
    struct json_slice text = {request->body.data ? request->body.data : "", request->body.length};
    struct error error;

    return batch_read(text, batch, &error) == 0 || refuse(request, 400, "%s", error.text);
}

static bool check_address(struct request *request, const struct job *job)
{
    char *spelt = xasprintf("0.%s", job->step);
    struct job_name name;
    int64_t id;
    bool valid = job_name_parse(spelt, &name) &&
                 parse_int(request->captures[0], 0, UINT32_MAX, &id) && id == job->id &&
                 text_equal(request->captures[1], job->step);

    free(spelt);
    return valid || refuse(request, 422, "the parts are not of the job and step in the path");
}

static struct arrival *prepare_arrivals(const struct batch *batch)
{
    struct arrival *arrivals = xcalloc(batch->count, sizeof *arrivals);

    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_part *part = &batch->parts[i];

        arrivals[i].part = part;
        gzip_compress_quickly(part->text.data, part->text.length, &arrivals[i].packed);
        if (part->kind != PART_LOST)
            arrivals[i].event = pulse_describe(part->profile);
    }
    return arrivals;
}

static void announce(struct request *request, const struct job *job, bool running)
{
    const int64_t ids[MAX_REPLY_BELLS - 1] = {job->id, job->array_job_id, job->het_job_id};
    struct bell **bells = request->reply.bells;

    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        if (known(ids[i]))
            *bells++ = server_job_bell(request->server, ids[i]);
    if (!running)
        *bells = &request->server->merge_bell;
}

static void store_batch(struct request *request, struct batch *batch)
{
    struct server *server = request->server;
    struct arrival *arrivals = prepare_arrivals(batch);
    struct receipt receipt;
    struct error error;
    int status = store_add_parts(server->store, &server->config->server, batch->gather, arrivals,
                                 batch->count, clock_wall_us(), &receipt, &error);

    if (status == 0)
        announce(request, &batch->parts->profile->job, text_equal(receipt.state, "running"));
    for (size_t i = 0; i < batch->count; i++) {
        if (status == 0 && arrivals[i].stored && batch->parts[i].kind == PART_FINAL)
            premerge_add(server->premerge, receipt.step, &batch->parts[i], batch->gather);
        buffer_free(&arrivals[i].packed);
        free(arrivals[i].event);
    }
    free(arrivals);
    if (status < 0) {
        refuse_for_now(request, &error);
        return;
    }
    server->metrics.uploaded_parts += (int64_t)batch->count;
    server->metrics.uploaded_bytes += (int64_t)request->body.length;
    buffer_printf(&request->reply.body, "{\"state\":\"%s\"}\n", receipt.state);
}

void handle_upload(struct request *request)
{
    struct server *server = request->server;
    sem_t *slots =
        request->body.length > LARGE_BODY_BYTES ? &server->large_uploads : &server->small_uploads;
    struct batch batch = {0};

    server->metrics.uploads++;
    while (sem_wait(slots) < 0)
        ;
    if (inflate_body(request) && read_batch(request, &batch) &&
        check_address(request, &batch.parts->profile->job))
        store_batch(request, &batch);
    else
        log_line("refused %s: %.*s", request->path, (int)request->reply.body.length - 1,
                 request->reply.body.data);
    batch_free(&batch);
    buffer_free(&request->body);
    sem_post(slots);
    server->metrics.uploads--;
}
