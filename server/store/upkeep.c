#include "server/store/upkeep.h"

#include "lib/profile/value.h"
#include "server/store/db.h"
#include "server/store/events.h"

enum {
    ROWS_PER_TRANSACTION = 16
};

static void delete_events(struct db *db, int64_t job)
{
    DB_RUN(db, "DELETE FROM events WHERE id >= ? AND id < ?", db_int(event_id(job, 0)),
           db_int(event_id(job + 1, 0)));
}

/* Deletes the job whose key `sql` selects, until it selects none or the transaction is full. */
static int delete_jobs(struct db *db, const char *sql, int64_t value, int limit)
{
    int count = 0;

    for (int64_t job; count < limit && known(job = DB_NUMBER(db, sql, db_int(value))); count++) {
        delete_events(db, job);
        DB_RUN(db, "DELETE FROM jobs WHERE key = ?", db_int(job));
    }
    return count;
}

int store_delete_old_jobs(struct store *store, int64_t before_us, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);
    int count =
        delete_jobs(db, "SELECT key FROM jobs WHERE start_us < ?1 AND heard_us < ?1 LIMIT 1",
                    before_us, ROWS_PER_TRANSACTION);

    return db_end(db, error) < 0 ? -1 : count;
}

static int64_t used_bytes(struct db *db)
{
    return (DB_NUMBER(db, "PRAGMA page_count") - DB_NUMBER(db, "PRAGMA freelist_count")) *
           DB_NUMBER(db, "PRAGMA page_size");
}

int store_delete_beyond_size(struct store *store, int64_t max_bytes, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);
    int count =
        delete_jobs(db, "SELECT key FROM jobs WHERE +state != 'running' ORDER BY start_us LIMIT 1",
                    NONE, used_bytes(db) > max_bytes);

    return db_end(db, error) < 0 ? -1 : count;
}

int store_drop_parts(struct store *store, int64_t before_us, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);
    int count = 0;

    for (; count < ROWS_PER_TRANSACTION; count++) {
        int64_t step = DB_NUMBER(
            db,
            "SELECT key FROM steps WHERE complete_at_us < ? AND merged_version = version LIMIT 1",
            db_int(before_us));
        if (!known(step))
            break;

        int64_t job = DB_NUMBER(
            db, "UPDATE steps SET complete_at_us = NULL WHERE key = ? RETURNING job", db_int(step));
        DB_RUN(db, "DELETE FROM parts WHERE step = ?", db_int(step));
        DB_RUN(db, "DELETE FROM events WHERE id >= ? AND id < ? AND step = ?",
               db_int(event_id(job, 0)), db_int(event_id(job + 1, 0)), db_int(step));
    }
    return db_end(db, error) < 0 ? -1 : count;
}

int store_delete_user(struct store *store, int64_t uid, struct error *error)
{
    int total = 0;

    for (int count = 1; count > 0; total += count) {
        struct db *db = db_write(store, DB_DURABLE);

        DB_RUN(db, "DELETE FROM links WHERE uid = ?", db_int(uid));
        count = delete_jobs(db, "SELECT key FROM jobs WHERE uid = ? LIMIT 1", uid,
                            ROWS_PER_TRANSACTION);
        if (db_end(db, error) < 0)
            return -1;
    }
    /* The write-ahead log holds old copies of the pages. */
    return db_run_alone(store, "PRAGMA wal_checkpoint(TRUNCATE)", DB_VALUES(), error) < 0 ? -1
                                                                                          : total;
}

int store_read_gauges(struct store *store, struct store_gauges *gauges, struct error *error)
{
    struct db *db = db_read(store);

    *gauges = (struct store_gauges){
        .bytes = used_bytes(db),
        .running_steps = DB_NUMBER(db, "SELECT count(*) FROM steps WHERE silent_at_us NOT NULL"),
        .due_merges = DB_NUMBER(db, "SELECT count(*) FROM jobs WHERE due_us NOT NULL"),
        .due_deliveries = DB_NUMBER(db, "SELECT count(*) FROM outbox"),
    };
    return db_end(db, error);
}
