/* The job or step that a request is about. */
#pragma once

#include "server/http/request.h"
#include "server/store/merged.h"

struct target {
    struct lookup lookup;
    struct found found;
    struct notifier *notifier;
    uint64_t seen_count; /* the notifier's, at the last look-up */
    int64_t deadline_us; /* monotonic; when the request's `wait` is over */
};

/* Reads the name, with `step` unless that is NULL, and the parameters cluster, run and wait. */
bool target_parse(struct request *request, const char *job, const char *step,
                  struct target *target);
/* Looks for it, until the deadline if need be. If it is not there, the refusal says why. */
bool target_find(struct request *request, struct target *target);
/* Looks again after an upload, or at `until_us`. */
bool target_await(struct request *request, struct target *target, int64_t until_us);

struct subject target_subject(const struct target *target);
