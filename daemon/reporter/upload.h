/* One batch of parts, as one POST. */
#pragma once

#include "daemon/reporter/part.h"
#include "lib/config/config.h"

/* The numbers are sent to peers. */
enum upload_outcome {
    UPLOAD_STORED = 1,
    UPLOAD_FAILED,  /* worth another try */
    UPLOAD_REFUSED, /* for good */
};

struct upload {
    struct run_key key;
    const char *gather;
    struct part *parts; /* with their bodies */
    enum upload_outcome outcome;
    struct error error;    /* unless stored */
    long status;           /* of HTTP; 0 without an answer */
    int64_t retry_after_s; /* as the server asks */
};

/* Blocks, and is for one thread only. */
void upload_send(const struct config *config, struct upload *upload);
