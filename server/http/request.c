#include "server/http/request.h"

#include <inttypes.h>
#include <math.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"

#define MAX_SECONDS 1e11

static const char *look_up(const struct request *request, enum MHD_ValueKind kind, const char *name)
{
    const char *value = MHD_lookup_connection_value(request->http, kind, name);

    return value && value[0] ? value : NULL;
}

const char *request_header(const struct request *request, const char *name)
{
    return look_up(request, MHD_HEADER_KIND, name);
}

const char *request_cookie(const struct request *request, const char *name)
{
    return look_up(request, MHD_COOKIE_KIND, name);
}

const char *request_query(const struct request *request, const char *name)
{
    return look_up(request, MHD_GET_ARGUMENT_KIND, name);
}

bool request_int(struct request *request, const char *name, int64_t min, int64_t max,
                 int64_t *value)
{
    const char *text = request_query(request, name);

    return !text || parse_int(text, min, max, value) ||
           refuse(request, 400, "%s: expected a whole number from %" PRId64 " to %" PRId64, name,
                  min, max);
}

bool request_seconds(struct request *request, const char *name, int64_t *value_us)
{
    const char *text = request_query(request, name);
    double seconds;

    if (!text)
        return true;
    if (!parse_real(text, 0, MAX_SECONDS, &seconds))
        return refuse(request, 400, "%s: expected a number of seconds", name);
    *value_us = llround(seconds * US_PER_S);
    return true;
}

bool request_flag(struct request *request, const char *name, bool *value)
{
    int64_t number = *value;
    bool valid = request_int(request, name, 0, 1, &number);

    *value = number;
    return valid;
}

static void set_json(struct request *request, unsigned status, struct json_object *value)
{
    struct reply *reply = &request->reply;

    reply->status = status;
    reply->content_type = "application/json";
    reply->gzipped = false;
    buffer_set_length(&reply->body, 0);
    json_append(&reply->body, value);
    buffer_puts(&reply->body, "\n");
}

void reply_json(struct request *request, struct json_object *value, const struct error *error)
{
    if (value)
        set_json(request, 200, value);
    else
        refuse_for_now(request, error);
}

void reply_header(struct request *request, const char *name, const char *format, ...)
{
    va_list arguments;

    for (size_t i = 0; i < MAX_REPLY_HEADERS; i++) {
        if (request->reply.headers[i].name)
            continue;
        request->reply.headers[i].name = name;
        va_start(arguments, format);
        if (vasprintf(&request->reply.headers[i].value, format, arguments) < 0)
            allocated(NULL);
        va_end(arguments);
        return;
    }
}

bool refuse(struct request *request, unsigned status, const char *format, ...)
{
    struct json_object *answer = allocated(json_object_new_object());
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_object_object_add(answer, "error", json_from_text(message));
    set_json(request, status, answer);
    return false;
}

bool refuse_for_now(struct request *request, const struct error *error)
{
    if (!request->server->stopping)
        log_line("%s %s: %s", request->method, request->path, error->text);
    reply_header(request, "Retry-After", "2");
    return refuse(request, 503, "%s", error->text);
}
