/* Takes a batch of parts. 400, 413 and 422 tell a node that sending it again is of no use. */
#include <errno.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/gzip.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "lib/wire/pulse.h"
#include "server/heap.h"
#include "server/merge/premerge.h"
#include "server/routes/handlers.h"
#include "server/store/parts.h"

enum {
    /* As sent. Larger ones queue apart, so that a large step's end holds up no other job's. */
    LARGE_BODY_BYTES = 128 * 1024,
    USUAL_BATCH_BYTES = 5 << 20, /* inflated; a reporter sends no more */
};

struct decoded_upload {
    struct buffer inflated;
    struct gzip_members members;
    struct json_slice text; /* that, or a body that came plain */
    struct batch batch;
};

static bool inflate_body(struct request *request, struct decoded_upload *upload)
{
    const struct buffer *body = &request->body;
    struct error error;

    upload->text = (struct json_slice){body->data, body->length};
    if (!gzip_detect(body->data, body->length))
        return true;
    if (gzip_inflate_members(body->data, body->length, BATCH_MAX_BYTES, &upload->inflated,
                             &upload->members, &error) < 0)
        return refuse(request, errno == EFBIG ? 413 : 400, "the body: %s", error.text);
    upload->text = (struct json_slice){upload->inflated.data, upload->inflated.length};
    return true;
}

static bool read_batch(struct request *request, struct decoded_upload *upload)
{
    struct error error;

    return batch_read(upload->text, &upload->batch, &error) == 0 ||
           refuse(request, 400, "%s", error.text);
}

static bool check_address(struct request *request, const struct job *job)
{
    char *text = xasprintf("0.%s", job->step);
    struct job_name name;
    int64_t id;
    bool valid = job_name_parse(text, &name) &&
                 parse_int(request->captures[0], 0, UINT32_MAX, &id) && id == job->id &&
                 text_equal(request->captures[1], job->step);

    free(text);
    return valid || refuse(request, 422, "the parts are not of the job and step in the path");
}

/* A reporter sends each part and a newline as a gzip member, which is stored as it is. */
static void pack_part(const struct decoded_upload *upload, struct json_slice text,
                      struct buffer *packed)
{
    size_t offset = (size_t)(text.data - upload->text.data);
    const struct gzip_member *member = gzip_member_at(&upload->members, offset);

    if (member && member->inflated_length == text.length + 1 && text.data[text.length] == '\n')
        buffer_append(packed, member->data, member->length);
    else
        gzip_compress_quickly(text.data, text.length, packed);
}

static struct incoming_part *prepare_incoming(const struct decoded_upload *upload)
{
    const struct batch *batch = &upload->batch;
    struct incoming_part *incoming = xcalloc(batch->count, sizeof *incoming);

    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_part *part = &batch->parts[i];

        incoming[i].part = part;
        pack_part(upload, part->text, &incoming[i].packed);
        if (part->kind != PART_LOST)
            incoming[i].event = pulse_describe(part->profile);
    }
    return incoming;
}

static void notify_after_reply(struct request *request, const struct job *job, bool running)
{
    const int64_t ids[MAX_REPLY_NOTIFIERS - 1] = {job->id, job->array_job_id, job->het_job_id};
    struct notifier **notifiers = request->reply.notifiers;

    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        if (known(ids[i]))
            *notifiers++ = server_job_notifier(request->server, ids[i]);
    if (!running)
        *notifiers = &request->server->merge_notifier;
}

/* Merges the batch's parts with each other first, because adding to the step's takes a lock. */
static void premerge_finals(struct server *server, int64_t step, struct batch *batch,
                            const struct incoming_part *incoming)
{
    struct assembly *finals = NULL;
    int64_t bytes = 0;

    for (size_t i = 0; i < batch->count; i++) {
        struct batch_part *part = &batch->parts[i];

        if (!incoming[i].stored || part->kind != PART_FINAL)
            continue;
        finals = finals ? finals : assembly_create();
        assembly_add(finals, part->profile, batch->gather);
        part->profile = NULL;
        bytes += (int64_t)part->text.length;
    }
    if (!finals)
        return;
    assembly_condense(finals);
    premerge_add(server->premerge, step, finals, bytes);
}

static void store_batch(struct request *request, struct decoded_upload *upload)
{
    struct batch *batch = &upload->batch;
    struct server *server = request->server;
    struct incoming_part *incoming = prepare_incoming(upload);
    struct step_status step_status;
    struct error error;
    int status = store_add_parts(server->store, server->config, batch->gather, incoming,
                                 batch->count, clock_wall_us(), &step_status, &error);

    if (status == 0) {
        notify_after_reply(request, &batch->parts->profile->job,
                           text_equal(step_status.state, "running"));
        premerge_finals(server, step_status.step, batch, incoming);
    }
    for (size_t i = 0; i < batch->count; i++) {
        buffer_free(&incoming[i].packed);
        free(incoming[i].event);
    }
    free(incoming);
    if (status < 0) {
        refuse_for_now(request, &error);
        return;
    }
    server->metrics.uploaded_parts += (int64_t)batch->count;
    server->metrics.uploaded_bytes += (int64_t)upload->text.length;
    buffer_printf(&request->reply.body, "{\"state\":\"%s\"}\n", step_status.state);
}

static bool decode(struct request *request, struct decoded_upload *upload)
{
    return inflate_body(request, upload) && read_batch(request, upload) &&
           check_address(request, &upload->batch.parts->profile->job);
}

/* `decoders` is NULL for a small body. A batch of the usual size releases its decoder before it
 * waits for the disk, which keeps the CPUs busy. */
static void take_upload(struct request *request, sem_t *decoders)
{
    struct decoded_upload upload = {0};

    if (decoders)
        TEMP_FAILURE_RETRY(sem_wait(decoders));
    bool valid = decode(request, &upload), releases_early = upload.text.length <= USUAL_BATCH_BYTES;
    if (decoders && releases_early)
        sem_post(decoders);
    if (valid)
        store_batch(request, &upload);
    else
        log_line("refused %s: %.*s", request->path, (int)request->reply.body.length - 1,
                 request->reply.body.data);
    batch_free(&upload.batch);
    buffer_free(&upload.inflated);
    free(upload.members.each);
    buffer_free(&request->body);
    if (decoders && !releases_early)
        sem_post(decoders);
}

void handle_upload(struct request *request)
{
    struct server *server = request->server;
    bool large = request->body.length > LARGE_BODY_BYTES;
    sem_t *slots = large ? &server->large_uploads : &server->small_uploads;

    server->metrics.uploads++;
    TEMP_FAILURE_RETRY(sem_wait(slots));
    heap_set_cache(true);
    take_upload(request, large ? &server->large_decoders : NULL);
    heap_set_cache(false);
    sem_post(slots);
    server->metrics.uploads--;
}
