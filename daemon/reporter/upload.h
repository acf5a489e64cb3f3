/* One batch of parts, as one POST. */
#pragma once

#include "daemon/reporter/packed_part.h"
#include "lib/config/config.h"

/* The numbers are sent to peers. */
enum upload_outcome {
    UPLOAD_STORED = 1,
    UPLOAD_FAILED,  /* worth another try */
    UPLOAD_REFUSED, /* for good */
};

/* Reused from one batch to the next, to keep the connection. */
struct batch_upload {
    const struct config *config;
    struct http_client *client;

    struct run_key key;
    const char *gather;
    struct packed_part *parts; /* with their bodies */

    enum upload_outcome outcome;
    struct error error;    /* unless stored */
    long status;           /* of HTTP; 0 without an answer */
    int64_t retry_after_s; /* as the server asks */
};

/* Blocks, and fills in the last four fields. */
void upload_send(struct batch_upload *upload);
