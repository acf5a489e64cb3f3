/* A request as a route sees it, and its reply. Only this folder knows libmicrohttpd. */
#pragma once

#include "lib/util/json.h"
#include "lib/wire/credential.h"
#include "server/server.h"
#include "server/store/lookup.h"

enum {
    MAX_CAPTURES = 2,
    MAX_REPLY_HEADERS = 3,
    MAX_REPLY_NOTIFIERS = 4,
};

struct viewer {
    enum {
        AUTH_NONE,
        AUTH_MUNGE,
        AUTH_LINK,
        AUTH_PROXY
    } method;
    struct access_scope scope;
    bool admin;
    char name[256];          /* empty for the holder of a shared link */
    char token[TOKEN_BYTES]; /* of a login link, */
    char share[TOKEN_BYTES]; /* and of a shared one */
};

/* A body that is made while it is sent. */
struct reply_stream {
    /* Blocks until it has appended something. Returns false after the last piece. */
    bool (*next)(struct reply_stream *stream, struct buffer *out);
    void (*destroy)(struct reply_stream *stream);
};

struct reply {
    unsigned status; /* 0 until there is a reply */
    const char *content_type;
    struct buffer body;
    bool gzipped;
    struct reply_stream *stream;
    struct {
        const char *name;
        char *value;
    } headers[MAX_REPLY_HEADERS];
    struct notifier
        *notifiers[MAX_REPLY_NOTIFIERS]; /* notified after sending: woken threads would delay it */
};

struct request {
    struct server *server;
    const struct route *route;
    const char *method;
    const char *path;             /* decoded, below the site's prefix */
    char *captures[MAX_CAPTURES]; /* what stood for each {name} in the route's path */
    struct buffer body;
    struct viewer viewer;
    struct reply reply;

    /* For this folder. */
    struct MHD_Connection *http;
    struct client_connection *connection;
    char *target; /* as it was sent, with the query */
    struct credential_claim claim;
    struct buffer unsent; /* of a stream */
    size_t unsent_offset;
    bool stream_ended;
    int64_t waiter; /* whose allowance of waits it uses; NONE for nobody's */
};

/* Each is NULL if it is absent or empty. */
const char *request_header(const struct request *request, const char *name);
const char *request_cookie(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);

/* These leave `*value` alone if the parameter is absent, and refuse a bad one. Like every function
 * that may refuse a request, they return false once they have made the reply. */
bool request_int(struct request *request, const char *name, int64_t min, int64_t max,
                 int64_t *value);
bool request_seconds(struct request *request, const char *name, int64_t *value_us);
bool request_flag(struct request *request, const char *name, bool *value);

/* Takes over the value. NULL means that making it failed with `error`. */
void reply_json(struct request *request, struct json_object *value, const struct error *error);
void reply_header(struct request *request, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* {"error": ...}. Both return false. */
bool refuse(struct request *request, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* For the server's own trouble, which is logged, and which the client may try again after. */
bool refuse_for_now(struct request *request, const struct error *error);
