/* The merged profiles of steps and jobs, and which of them are out of date. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"
#include "server/store/store.h"

enum {
    MERGE_LARGE_SIZE = 64 /* nodes or steps; beyond it a merge queues apart from the quick ones */
};

struct subject {
    enum {
        SUBJECT_STEP,
        SUBJECT_JOB,
        SUBJECT_CHECKPOINTS /* a running step as of its checkpoints, without the pulses since */
    } kind;
    int64_t key;
};

struct merge_status {
    int64_t job;             /* a key */
    int64_t version, events; /* the second rises with every pulse of the job */
    bool current;            /* the stored profile is of that version, and has every pulse */
    bool running;
    bool large;
    int64_t rest_until_us; /* merging it again before then would take too much of the CPU */
};

/* Appends the stored profile to `packed`, if there is one and `packed` is not NULL. */
int store_load_merged(struct store *store, struct subject subject, struct merge_status *status,
                      struct buffer *packed, struct error *error);

struct merge_result {
    const struct profile *profile;
    const struct buffer *packed;
    int64_t version, events;
    int64_t rest_until_us;
    bool forward; /* a step's profile, to the site's endpoint */
};

int store_save_merged(struct store *store, struct subject subject,
                      const struct merge_result *result, struct error *error);

/* The keys of a job's steps in the order they began, for the caller to free. */
int store_list_steps(struct store *store, int64_t job, int64_t **steps, size_t *count,
                     struct error *error);

/* The key of a running job that has pulses or parts which its merge lacks, or NONE. */
int store_outdated_job(struct store *store, const char *cluster, int64_t id, const char *run,
                       int64_t *job, bool *large, struct error *error);
/* Makes its merge due at its `rest_until_us`. */
int store_make_job_due(struct store *store, int64_t job, int64_t now_us, struct error *error);

/* The small or large job whose merge is most overdue, or NONE. */
int store_due_job(struct store *store, bool large, int64_t now_us, int64_t *job,
                  struct error *error);
int store_postpone_job(struct store *store, int64_t job, int64_t due_us, struct error *error);
