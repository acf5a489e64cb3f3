#include "server/store/attempts.h"

#include "lib/util/clock.h"

/* An allocation may idle between steps, but job IDs take longer than this to wrap around. A job is
 * long over only if the server's clock agrees, because a node's may be wrong by any amount. */
#define MAX_IDLE_US (7 * 86400 * US_PER_S)

#define SAME_JOB "id = ?1 AND cluster = ?2 AND +uid = ?3"

/* Steps arrive in any order, so the attempt may have begun before this one or be known only by a
 * later step. One that already has a step of this name is another attempt. */
static int64_t find_attempt(struct db *db, const struct job *facts, int64_t start_us,
                            int64_t now_us)
{
    return DB_NUMBER(
        db,
        "WITH attempts AS MATERIALIZED"
        "  (SELECT key, start_us, last_us, heard_us FROM jobs WHERE " SAME_JOB
        " AND restart_count = ?4)"
        " SELECT key FROM attempts"
        " WHERE start_us IN ((SELECT max(start_us) FROM attempts WHERE start_us <= ?5),"
        "                    (SELECT min(start_us) FROM attempts WHERE start_us > ?5))"
        "  AND (?5 BETWEEN start_us - ?6 AND last_us + ?6 OR heard_us > ?8 - ?6)"
        "  AND NOT EXISTS (SELECT 1 FROM steps WHERE job = attempts.key AND step = ?7)"
        " ORDER BY start_us, key DESC",
        db_int(facts->id), db_text(facts->cluster), db_int(facts->uid),
        db_int(or_zero(facts->restart_count)), db_int(start_us), db_int(MAX_IDLE_US),
        db_text(facts->step), db_int(now_us));
}

static int64_t add_attempt(struct db *db, const struct job *facts, int64_t start_us, int64_t now_us)
{
    return DB_NUMBER(
        db,
        "INSERT INTO jobs (id, cluster, uid, restart_count, run, array_job_id, array_task_id,"
        "  het_job_id, het_offset, user, name, partition, account, start_us, last_us, heard_us)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?14, ?14, ?15) RETURNING key",
        db_int(facts->id), db_text(facts->cluster), db_int(facts->uid),
        db_int(or_zero(facts->restart_count)), db_text(facts->run), db_int(facts->array_job_id),
        db_int(facts->array_task_id), db_int(facts->het_job_id), db_int(facts->het_offset),
        db_text(facts->user), db_text(facts->name), db_text(facts->partition),
        db_text(facts->account), db_int(start_us), db_int(now_us));
}

/* A step that no srun named has a run that could recur after wrap-around. */
static int64_t find_step(struct db *db, const struct job *facts, int64_t start_us, int64_t now_us)
{
    return DB_NUMBER(db,
                     "SELECT steps.key FROM jobs JOIN steps ON job = jobs.key"
                     " WHERE " SAME_JOB " AND step = ?4 AND steps.run = ?5"
                     "  AND (abs(steps.start_us - ?6) <= ?7 OR heard_us > ?8 - ?7)"
                     " ORDER BY abs(steps.start_us - ?6)",
                     db_int(facts->id), db_text(facts->cluster), db_int(facts->uid),
                     db_text(facts->step), db_text(facts->run), db_int(start_us),
                     db_int(MAX_IDLE_US), db_int(now_us));
}

int64_t attempts_step_for(struct db *db, const struct job *facts, int64_t now_us)
{
    int64_t start_us = known(facts->start_us) ? facts->start_us : now_us;
    int64_t step = find_step(db, facts, start_us, now_us);

    if (known(step))
        return step;

    int64_t job = find_attempt(db, facts, start_us, now_us);
    if (!known(job))
        job = add_attempt(db, facts, start_us, now_us);
    DB_RUN(db,
           "UPDATE jobs SET step_count = step_count + 1, start_us = min(start_us, ?) WHERE key = ?",
           db_int(start_us), db_int(job));
    return DB_NUMBER(
        db, "INSERT INTO steps (job, step, run, start_us) VALUES (?, ?, ?, ?) RETURNING key",
        db_int(job), db_text(facts->step), db_text(facts->run), db_int(start_us));
}
