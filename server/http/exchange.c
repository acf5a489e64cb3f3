#include "server/http/exchange.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/wire/batch.h"
#include "server/http/auth.h"
#include "server/http/connections.h"
#include "server/http/respond.h"
#include "server/http/route.h"
#include "server/http/waiting.h"

void *exchange_begin(void *context, const char *target, struct MHD_Connection *http)
{
    struct exchanges *exchanges = context;
    struct request *request = xcalloc(1, sizeof *request);

    request->server = exchanges->server;
    request->http = http;
    request->connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request->target = xstrdup(target ? target : "");
    request->viewer.scope = (struct access_scope){.uid = NONE, .shared_job = NONE};
    request->waiter = NONE;
    connection_start_deadline(request->connection);
    exchanges->open++;
    return request;
}

/* Only the reporters' user, who is known by then, can make the server hold a body. */
static bool check_body_length(struct request *request, int64_t length)
{
    int limit = request->route->access == ACCESS_REPORTER ? BATCH_MAX_BYTES : 0;

    return length <= limit ||
           refuse(request, 413, "the body is larger than the limit of %d bytes", limit);
}

/* A refusal is sent at once if that saves reading a body, though it costs the connection. */
static bool on_headers(struct request *request)
{
    const char *announced = request_header(request, "Content-Length");
    int64_t length = 0;

    if (announced && !parse_int(announced, 0, INT64_MAX, &length))
        length = INT64_MAX;
    if (route_find(request) && auth_admit(request) && check_body_length(request, length)) {
        if (length > 0)
            buffer_reserve(&request->body, (size_t)length);
        return true;
    }
    return length > 0 || request_header(request, "Transfer-Encoding") ? respond(request) : true;
}

/* libmicrohttpd cannot answer in the middle of a body, so an endless one is cut off. */
static bool on_data(struct request *request, const char *data, size_t length)
{
    if (request->reply.status ||
        !check_body_length(request, (int64_t)(request->body.length + length)))
        return false;
    buffer_append(&request->body, data, length);
    return true;
}

static bool on_complete(struct request *request)
{
    connection_stop_deadline(request->connection);
    if (!request->reply.status && auth_confirm(request)) {
        request->reply.status = MHD_HTTP_OK;
        request->reply.content_type = request->route->content_type;
        request->route->handle(request);
    }
    buffer_free(&request->body);
    return respond(request);
}

enum MHD_Result exchange_advance(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *length, void **state)
{
    struct request *request = *state;
    bool go_on;

    (void)context, (void)http, (void)version;
    if (!request->method) {
        request->method = method;
        request->path = route_below_prefix(request->server, path);
        go_on = on_headers(request);
    } else {
        go_on = *length ? on_data(request, data, *length) : on_complete(request);
    }
    *length = 0;
    return go_on ? MHD_YES : MHD_NO;
}

void exchange_end(void *context, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode reason)
{
    struct exchanges *exchanges = context;
    struct request *request = *state;

    (void)http, (void)reason;
    if (!request)
        return;
    connection_start_deadline(request->connection);
    waiting_end(request);
    for (size_t i = 0; i < MAX_REPLY_NOTIFIERS; i++)
        if (request->reply.notifiers[i])
            notifier_notify(request->reply.notifiers[i]);
    if (request->reply.stream)
        request->reply.stream->destroy(request->reply.stream);
    for (size_t i = 0; i < MAX_REPLY_HEADERS; i++)
        free(request->reply.headers[i].value);
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        free(request->captures[i]);
    buffer_free(&request->reply.body);
    buffer_free(&request->body);
    buffer_free(&request->unsent);
    free(request->target);
    free(request);
    *state = NULL;
    exchanges->open--;
}
