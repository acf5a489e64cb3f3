#include "server/store/merged.h"

#include "lib/util/alloc.h"
#include "server/store/db.h"
#include "server/store/summary.h"

int store_load_merged(struct store *store, struct subject subject, struct merge_status *status,
                      struct buffer *packed, struct error *error)
{
    static const char *const queries[] = {
        [SUBJECT_STEP] =
            "SELECT job, version, merged_version, state = 'running',"
            "  node_count, rest_until_us, packed"
            " FROM steps LEFT JOIN step_profiles ON step_profiles.step = key WHERE key = ?",
        [SUBJECT_JOB] = "SELECT key, version, merged_version, state = 'running',"
                        "  max(node_count, step_count), rest_until_us, packed"
                        " FROM jobs LEFT JOIN job_profiles ON job = key WHERE key = ?",
    };
    struct db *db = db_read(store);
    sqlite3_stmt *row = DB_QUERY(db, queries[subject.kind], db_int(subject.key));

    if (db_next(db, row)) {
        *status = (struct merge_status){
            .job = db_column_int(row, 0),
            .version = db_column_int(row, 1),
            .current = db_column_int(row, 1) == db_column_int(row, 2),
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
    if (!DB_RUN(db, "UPDATE steps SET merged_version = ?, rest_until_us = ? WHERE key = ?",
                db_int(result->version), db_int(result->rest_until_us), db_int(step)))
        return;
    DB_RUN(db, "REPLACE INTO step_profiles (step, packed) VALUES (?, ?)", db_int(step),
           db_blob(result->packed));
    if (result->forward)
        DB_RUN(db, "REPLACE INTO outbox (step, version, due_us) VALUES (?, ?, 0)", db_int(step),
               db_int(result->version));
}

static void save_job(struct db *db, int64_t job, const struct merge_result *result)
{
    if (!DB_RUN(db,
                "UPDATE jobs SET merged_version = ?1, rest_until_us = ?2,"
                "  due_us = CASE WHEN version != ?1 THEN max(due_us, ?2) END WHERE key = ?3",
                db_int(result->version), db_int(result->rest_until_us), db_int(job)))
        return;
    DB_RUN(db, "REPLACE INTO job_profiles (job, packed) VALUES (?, ?)", db_int(job),
           db_blob(result->packed));
    summary_replace(db, job, result->profile);
}

int store_save_merged(struct store *store, struct subject subject,
                      const struct merge_result *result, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);

    (subject.kind == SUBJECT_STEP ? save_step : save_job)(db, subject.key, result);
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
