#include "server/store/merged.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "server/store/db.h"
#include "server/store/summary.h"

int store_load_merged(struct store *store, struct subject subject, struct merge_status *status,
                      struct buffer *packed, struct error *error)
{
    static const char *const queries[] = {
        [SUBJECT_STEP] = "SELECT job, version, merged_version, state = 'running', node_count,"
                         "  rest_until_us, packed,"
                         "  (SELECT event_count FROM jobs WHERE jobs.key = job), merged_events"
                         " FROM steps LEFT JOIN step_profiles ON step_profiles.step = key"
                         " WHERE key = ?",
        [SUBJECT_JOB] = "SELECT key, version, merged_version, state = 'running',"
                        "  max(node_count, step_count), rest_until_us, packed, event_count,"
                        "  merged_events FROM jobs LEFT JOIN job_profiles ON job = key"
                        " WHERE key = ?",
        [SUBJECT_CHECKPOINTS] =
            "SELECT job, version, kept.merged_version, state = 'running', node_count,"
            "  kept.rest_until_us, packed, 0, 0"
            " FROM steps LEFT JOIN checkpoint_profiles AS kept ON kept.step = key WHERE key = ?",
    };
    struct db *db = db_read(store);
    sqlite3_stmt *row = DB_QUERY(db, queries[subject.kind], db_int(subject.key));

    if (db_next(db, row)) {
        *status = (struct merge_status){
            .job = db_column_int(row, 0),
            .version = db_column_int(row, 1),
            .events = db_column_int(row, 7),
            .current = db_column_int(row, 1) == db_column_int(row, 2) &&
                       (!db_column_int(row, 3) || db_column_int(row, 7) == db_column_int(row, 8)),
            .running = db_column_int(row, 3),
            .large = db_column_int(row, 4) > MERGE_LARGE_SIZE,
            .rest_until_us = db_column_int(row, 5),
        };
        if (packed)
            db_column_append(row, 6, packed);
    } else {
        db_fail(db, "the job has just been deleted");
    }
    return db_end(db, error);
}

static void save_step(struct db *db, int64_t step, const struct merge_result *result)
{
    if (!DB_RUN(db,
                "UPDATE steps SET merged_version = ?, merged_events = ?, rest_until_us = ?"
                " WHERE key = ?",
                db_int(result->version), db_int(result->events), db_int(result->rest_until_us),
                db_int(step)))
        return;
    if (!text_equal(result->profile->state, "running"))
        DB_RUN(db, "DELETE FROM checkpoint_profiles WHERE step = ?", db_int(step));
    DB_RUN(db, "REPLACE INTO step_profiles (step, packed) VALUES (?, ?)", db_int(step),
           db_blob(result->packed));
    if (result->forward)
        DB_RUN(db, "REPLACE INTO outbox (step, version, due_us) VALUES (?, ?, 0)", db_int(step),
               db_int(result->version));
}

static void save_job(struct db *db, int64_t job, const struct merge_result *result)
{
    if (!DB_RUN(db,
                "UPDATE jobs SET merged_version = ?1, rest_until_us = ?2, merged_events = ?4,"
                "  due_us = CASE WHEN version != ?1 THEN max(due_us, ?2) END WHERE key = ?3",
                db_int(result->version), db_int(result->rest_until_us), db_int(job),
                db_int(result->events)))
        return;
    DB_RUN(db, "REPLACE INTO job_profiles (job, packed) VALUES (?, ?)", db_int(job),
           db_blob(result->packed));
    summary_replace(db, job, result->profile);
}

static void save_checkpoints(struct db *db, int64_t step, const struct merge_result *result)
{
    DB_RUN(db,
           "REPLACE INTO checkpoint_profiles (step, merged_version, rest_until_us, packed)"
           " SELECT key, ?, ?, ? FROM steps WHERE key = ? AND state = 'running'",
           db_int(result->version), db_int(result->rest_until_us), db_blob(result->packed),
           db_int(step));
}

int store_save_merged(struct store *store, struct subject subject,
                      const struct merge_result *result, struct error *error)
{
    static void (*const savers[])(struct db *, int64_t, const struct merge_result *) = {
        [SUBJECT_STEP] = save_step,
        [SUBJECT_JOB] = save_job,
        [SUBJECT_CHECKPOINTS] = save_checkpoints};
    struct db *db = db_write(store, DB_REDOABLE);

    savers[subject.kind](db, subject.key, result);
    return db_end(db, error);
}

int store_list_steps(struct store *store, int64_t job, int64_t **steps, size_t *count,
                     struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT key FROM steps WHERE job = ? ORDER BY start_us, key", db_int(job));

    *steps = NULL;
    for (*count = 0; db_next(db, row); (*count)++) {
        *steps = xreallocarray(*steps, *count + 1, sizeof **steps);
        (*steps)[*count] = db_column_int(row, 0);
    }
    return db_end(db, error);
}

int store_outdated_job(struct store *store, const char *cluster, int64_t id, const char *run,
                       int64_t *job, bool *large, struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT key, max(node_count, step_count) FROM jobs"
                                 " WHERE id = ? AND cluster = ? AND run = ? AND +state = 'running'"
                                 "  AND (coalesce(merged_version, 0) != version"
                                 "   OR coalesce(merged_events, 0) != event_count)",
                                 db_int(id), db_text(cluster), db_text(run));
    bool found = db_next(db, row);

    *job = found ? db_column_int(row, 0) : NONE;
    *large = found && db_column_int(row, 1) > MERGE_LARGE_SIZE;
    return db_end(db, error);
}

int store_make_job_due(struct store *store, int64_t job, int64_t now_us, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);

    DB_RUN(db,
           "UPDATE jobs SET due_us = max(rest_until_us, ?1)"
           " WHERE key = ?2 AND (due_us IS NULL OR due_us > ?1)",
           db_int(now_us), db_int(job));
    return db_end(db, error);
}

int store_due_job(struct store *store, bool large, int64_t now_us, int64_t *job,
                  struct error *error)
{
    struct db *db = db_read(store);

    *job = DB_NUMBER(db,
                     "SELECT key FROM jobs WHERE due_us <= ?"
                     " AND (max(node_count, step_count) > ?) = ? ORDER BY due_us LIMIT 1",
                     db_int(now_us), db_int(MERGE_LARGE_SIZE), db_int(large));
    return db_end(db, error);
}

int store_postpone_job(struct store *store, int64_t job, int64_t due_us, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);

    DB_RUN(db, "UPDATE jobs SET due_us = ?1 WHERE key = ?2", db_int(due_us), db_int(job));
    return db_end(db, error);
}
