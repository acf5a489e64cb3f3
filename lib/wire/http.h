/* A blocking HTTP client for dcprof-server or a site's own endpoint. It always verifies TLS, allows
 * plain HTTP only to loopback, follows no redirect, takes no proxy from the environment, and keeps
 * its connection between requests. A client serves one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "lib/config/config.h"
#include "lib/util/url.h"

enum {
    HTTP_MAX_RESPONSE_BYTES = 64 << 20
};

/* All that these point to must outlive the client. */
struct http_options {
    const struct site_config *site;
    const char *url;           /* NULL for site->url */
    const char *ca_file;       /* NULL for site->ca_file; empty for the system's CAs */
    const char *token_file;    /* a bearer token, read at each request; NULL or empty for MUNGE */
    const atomic_bool *cancel; /* optional: once true, a request fails within a second */
};

struct http_request {
    const char *method; /* NULL for GET */
    const char *path;   /* appended to the URL; with its query, already escaped */
    const void *body;   /* JSON, gzipped or not */
    size_t body_length;
    const char *header;       /* optional: one more, as "Name: value" */
    double connect_timeout_s; /* 0 for 5 */
    double timeout_s;         /* for the whole request; 0 for none */
    double silence_timeout_s; /* about this long without a byte; 0 for none */
    /* Optional. Gets a 200 response's body as it arrives. Returning false ends it, as a success. */
    bool (*on_data)(const char *data, size_t length, void *context);
    void *context;
};

struct http_response {
    long status;
    int64_t retry_after_s; /* 0 without that header */
    struct buffer body;    /* the caller frees it, also after a failure */
};

struct http_client *http_client_create(const struct http_options *options, struct error *error);
/* Accepts NULL. */
void http_client_destroy(struct http_client *client);

/* Returns 0 for an answer of any status. Otherwise errno is ECONNREFUSED if the server could not be
 * reached, ETIMEDOUT, ECONNRESET if it broke off, or EACCES for trouble with TLS or credentials. */
int http_send(struct http_client *client, const struct http_request *request,
              struct http_response *response, struct error *error);
/* Sets the error from a response: its {"error": ...}, or else its status. Returns -1. */
int http_response_error(const struct http_response *response, struct error *error);
