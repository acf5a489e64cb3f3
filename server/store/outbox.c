#include "server/store/outbox.h"

#include "lib/profile/value.h"
#include "server/store/db.h"

int store_due_delivery(struct store *store, int64_t now_us, struct delivery *delivery,
                       struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT step, version, failures, packed FROM outbox"
                 " JOIN step_profiles USING (step) WHERE due_us <= ? ORDER BY due_us LIMIT 1",
                 db_int(now_us));
    bool found = db_next(db, row);

    if (found) {
        delivery->step = db_column_int(row, 0);
        delivery->version = db_column_int(row, 1);
        delivery->failures = db_column_int(row, 2);
        db_column_append(row, 3, &delivery->packed);
    }
    return db_end(db, error) < 0 ? -1 : found;
}

int store_end_delivery(struct store *store, const struct delivery *delivery, int64_t retry_us,
                       struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);

    DB_RUN(db,
           known(retry_us) ? "UPDATE outbox SET failures = failures + 1, due_us = ?3"
                             " WHERE step = ?1 AND version = ?2"
                           : "DELETE FROM outbox WHERE step = ?1 AND version = ?2",
           db_int(delivery->step), db_int(delivery->version), db_int(retry_us));
    return db_end(db, error);
}
