/* Finding a job or step by name. Every route that reads one goes through here, where another
 * user's job does not exist. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/wire/job_name.h"
#include "server/store/store.h"

/* Whose jobs can be seen. */
struct access_scope {
    bool everyone;
    int64_t uid;        /* NONE for nobody's */
    int64_t shared_job; /* a key, or NONE */
};

struct lookup {
    struct access_scope scope;
    struct job_name name;
    const char *cluster; /* NULL for any */
    const char *run;     /* likewise */
};

struct found {
    int64_t job;  /* keys; NONE if there is no such job, */
    int64_t step; /* or no such step, or none was named */
    int64_t id, uid;
    char run[64];
    bool running;
    bool may_have_more_steps; /* it is not one lone srun */
    int64_t heard_us;
    int64_t node_count, ended_nodes;
};

/* Of several attempts it takes the newest. Finding nothing is not a failure. */
int store_find(struct store *store, const struct lookup *lookup, struct found *found,
               struct error *error);
/* The key of the user's newest job, or NONE. */
int store_newest_job(struct store *store, int64_t uid, int64_t *job, struct error *error);
/* Appends the names of a job's first few steps, for a message. */
int store_name_steps(struct store *store, int64_t job, struct buffer *names, struct error *error);
