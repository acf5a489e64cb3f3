/* The list of jobs. */
#pragma once

#include "lib/util/json.h"
#include "server/store/store.h"

/* As Slurm prints it, for a query on `jobs`. */
#define JOB_NAME                                                                              \
    "CASE WHEN array_task_id NOT NULL THEN array_job_id || '_' || array_task_id"              \
    "  WHEN het_job_id NOT NULL AND het_offset NOT NULL THEN het_job_id || '+' || het_offset" \
    "  ELSE '' || id END"

/* An allocation runs again with its next step, before a merge has cleared its outcome. */
#define ONCE_ENDED(column) " CASE WHEN state != 'running' THEN " column " END AS " column ","

/* How a job appears in every list. */
// clang-format off
#define JOB_LIST_COLUMNS \
    JOB_NAME " AS job," \
    " id, cluster, run, restart_count, array_job_id, array_task_id, het_job_id, het_offset, uid," \
    " user, name, partition, account, state, jobs.start_us / 1e6 AS start," \
    " CASE WHEN state != 'running' THEN jobs.last_us / 1e6 END AS \"end\"," \
    " max(jobs.last_us - jobs.start_us - coalesce(suspended_us, 0), 0) / 1e6 AS duration_s," \
    " node_count, task_count, step_count, exit_code," \
    ONCE_ENDED("outcome") ONCE_ENDED("signal") ONCE_ENDED("failed_rank") \
    ONCE_ENDED("failed_exit_code") " failed_steps, finding, severity, message," \
    " (SELECT top.seconds_lost FROM job_findings AS top" \
    "  WHERE top.job = jobs.key AND top.finding = jobs.finding) AS finding_seconds_lost," \
    " CASE WHEN finding NOT NULL THEN seconds_lost END AS seconds_lost," \
    " CASE WHEN finding NOT NULL THEN node_seconds_lost END AS node_seconds_lost"
// clang-format on

enum {
    MAX_OUTCOMES = 8
};

/* NULL and NONE filter nothing. A job is within the times if any of it is. */
struct job_filter {
    int64_t uid;
    int64_t since_us, until_us;
    const char *user, *cluster, *name, *state, *node, *mount, *finding;
    char outcomes[MAX_OUTCOMES][16]; /* any of them; an empty one is none */
    const char *search; /* within the name, user, account or partition; or the job ID */
    bool by_loss;       /* rather than newest first */
    int64_t limit;
    const char *cursor; /* the `next` of the page before */
};

/* Returns {"jobs": [...], "next": cursor or null}. Fails with errno EINVAL for a bad cursor. */
struct json_object *store_list_jobs(struct store *store, const struct job_filter *filter,
                                    struct error *error);
