#include "server/store/events.h"

#include "lib/profile/value.h"
#include "lib/util/text.h"
#include "server/store/db.h"

/* Returns the ID of the job's newest event. A job that has been deleted has ended. */
static int64_t read_status(struct db *db, struct event_cursor *cursor)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT event_count,"
                                 "  coalesce((SELECT state FROM steps WHERE key = ?), state)"
                                 " FROM jobs WHERE key = ?",
                                 db_int(cursor->step), db_int(cursor->job));
    bool found = db_next(db, row);
    const char *state = found ? db_column_text(row, 1) : "partial";

    cursor->state = text_equal(state, "running")    ? NULL
                    : text_equal(state, "complete") ? "complete"
                                                    : "partial";
    return event_id(cursor->job, found ? db_column_int(row, 0) : 0);
}

static int64_t count_missed(struct db *db, const struct event_cursor *cursor, int64_t newest)
{
    int64_t next = DB_NUMBER(db, "SELECT min(id) FROM events WHERE id > ? AND id <= ?",
                             db_int(cursor->after), db_int(newest));

    if (cursor->after < cursor->catch_up)
        return 0;
    return or_zero((known(next) ? next - 1 : newest) - cursor->after);
}

int store_read_events(struct store *store, struct event_cursor *cursor, event_visitor visit,
                      void *context, struct error *error)
{
    struct db *db = db_read(store);
    int64_t newest = read_status(db, cursor);
    int count = 0;

    if (!known(cursor->after)) {
        cursor->after = event_id(cursor->job, 0);
        cursor->catch_up = newest;
    }
    cursor->missed = count_missed(db, cursor, newest);

    /* A new viewer sees the steps that are running, or else the one that ended last. */
    sqlite3_stmt *row = DB_QUERY(
        db,
        "SELECT id, data FROM events WHERE id > ?1 AND id <= ?2"
        "  AND step = coalesce(?3, step) AND node = coalesce(?4, node)"
        "  AND (id > ?5 OR EXISTS (SELECT 1 FROM step_nodes JOIN steps ON key = step_nodes.step"
        "    WHERE step_nodes.step = events.step AND step_nodes.node = events.node"
        "     AND newest_event = events.id AND (state = 'running' OR key = ?3"
        "       OR (?6 AND key = (SELECT step FROM events WHERE id = ?5)))))"
        " ORDER BY id LIMIT ?7",
        db_int(cursor->after), db_int(newest), db_int(cursor->step), db_text(cursor->node),
        db_int(cursor->catch_up), db_int(cursor->state != NULL), db_int(EVENTS_PER_READ));
    for (; db_next(db, row); count++) {
        cursor->after = db_column_int(row, 0);
        visit(cursor->after, db_column_text(row, 1), context);
    }
    if (count == EVENTS_PER_READ)
        cursor->state = NULL;
    else
        cursor->after = newest;
    return db_end(db, error) < 0 ? -1 : count;
}
