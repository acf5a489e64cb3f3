#include "server/http/respond.h"

#include <microhttpd.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/gzip.h"
#include "lib/wire/batch.h"
#include "server/http/connections.h"

enum {
    STREAM_BLOCK_BYTES = 16 * 1024
};

static const char *const constant_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static ssize_t read_stream(void *context, uint64_t position, char *block, size_t room)
{
    struct request *request = context;
    struct buffer *unsent = &request->unsent;

    (void)position;
    while (request->unsent_offset == unsent->length) {
        if (request->stream_ended)
            return MHD_CONTENT_READER_END_OF_STREAM;
        buffer_set_length(unsent, request->unsent_offset = 0);
        connection_stop_deadline(request->connection);
        request->stream_ended = !request->reply.stream->next(request->reply.stream, unsent);
        connection_start_deadline(request->connection);
    }

    size_t length = unsent->length - request->unsent_offset;
    length = length < room ? length : room;
    memcpy(block, unsent->data + request->unsent_offset, length);
    request->unsent_offset += length;
    return (ssize_t)length;
}

static void inflate_unless_accepted(struct request *request)
{
    const char *accepted = request_header(request, "Accept-Encoding");
    struct reply *reply = &request->reply;
    struct buffer plain = {0};
    struct error error;

    if (!reply->gzipped || (accepted && strstr(accepted, "gzip")))
        return;
    int status =
        gzip_inflate(reply->body.data, reply->body.length, BATCH_MAX_BYTES, &plain, &error);
    buffer_free(&reply->body);
    reply->body = plain;
    reply->gzipped = false;
    if (status < 0)
        refuse_for_now(request, &error);
}

static struct MHD_Response *create_response(struct request *request)
{
    struct reply *reply = &request->reply;

    if (reply->stream)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                 request, NULL);
    inflate_unless_accepted(request);

    size_t length = reply->body.length;
    return MHD_create_response_from_buffer(length, buffer_take(&reply->body),
                                           MHD_RESPMEM_MUST_FREE);
}

bool respond(struct request *request)
{
    struct MHD_Response *response = allocated(create_response(request));
    const struct reply *reply = &request->reply;

    for (size_t i = 0; i < ARRAY_SIZE(constant_headers); i++)
        MHD_add_response_header(response, constant_headers[i][0], constant_headers[i][1]);
    for (size_t i = 0; i < MAX_REPLY_HEADERS && reply->headers[i].name; i++)
        MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    if (reply->gzipped)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    if (reply->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "MUNGE, Bearer");

    request->server->metrics.responses[reply->status]++;
    connection_start_deadline(request->connection);
    bool queued = MHD_queue_response(request->http, reply->status, response) == MHD_YES;
    MHD_destroy_response(response);
    return queued;
}
