/* The list of jobs. */
#pragma once

#include "lib/util/json.h"
#include "server/store/store.h"

/* As Slurm prints it, for a query on `jobs`. */
#define JOB_NAME                                                                              \
    "CASE WHEN array_task_id NOT NULL THEN array_job_id || '_' || array_task_id"              \
    "  WHEN het_job_id NOT NULL AND het_offset NOT NULL THEN het_job_id || '+' || het_offset" \
    "  ELSE '' || id END"

/* How a job appears in every list. */
#define JOB_LIST_COLUMNS                                                                       \
    JOB_NAME                                                                                   \
    " AS job,"                                                                                 \
    " id, cluster, run, restart_count, array_job_id, array_task_id, het_job_id, het_offset, "  \
    "uid,"                                                                                     \
    " user, name, partition, account, state, jobs.start_us / 1e6 AS start,"                    \
    " CASE WHEN state != 'running' THEN jobs.last_us / 1e6 END AS \"end\","                    \
    " (jobs.last_us - jobs.start_us) / 1e6 AS duration_s, node_count, task_count, step_count," \
    " exit_code, finding, severity, message,"                                                  \
    " CASE WHEN finding NOT NULL THEN seconds_lost END AS seconds_lost,"                       \
    " CASE WHEN finding NOT NULL THEN node_seconds_lost END AS node_seconds_lost"

/* NULL and NONE filter nothing. A job is within the times if any of it is. */
struct job_filter {
    int64_t uid;
    int64_t since_us, until_us;
    const char *user, *cluster, *name, *state, *node, *mount, *finding;
    const char *search; /* within the name, user, account or partition; or the job ID */
    bool by_loss;       /* rather than newest first */
    int64_t limit;
    const char *cursor; /* the `next` of the page before */
};

/* Returns {"jobs": [...], "next": cursor or null}. Fails with errno EINVAL for a bad cursor. */
struct json_object *store_list_jobs(struct store *store, const struct job_filter *filter,
                                    struct error *error);
