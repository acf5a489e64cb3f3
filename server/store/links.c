#include "server/store/links.h"

#include "lib/profile/value.h"
#include "server/store/db.h"

int store_add_link(struct store *store, struct browser_link *link, struct error *error)
{
    struct db *db = db_write(store, DB_DURABLE);

    DB_RUN(db, "DELETE FROM links WHERE uid = ? AND expires_us <= ?", db_int(link->uid),
           db_int(link->created_us));
    link->id =
        DB_NUMBER(db,
                  "INSERT INTO links (uid, job, created_us, expires_us) SELECT ?1, ?2, ?3, ?4"
                  " WHERE (SELECT count(*) FROM links WHERE uid = ?1) < ?5 RETURNING id",
                  db_int(link->uid), db_int(link->job), db_int(link->created_us),
                  db_int(link->expires_us), db_int(MAX_LINKS_PER_USER));
    return db_end(db, error);
}

int store_find_link(struct store *store, struct browser_link *link, int64_t now_us,
                    struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT uid, job, created_us, expires_us FROM links WHERE id = ? AND expires_us > ?",
        db_int(link->id), db_int(now_us));
    bool found = db_next(db, row);

    if (found)
        *link = (struct browser_link){link->id, db_column_int(row, 0), db_column_int(row, 1),
                                      db_column_int(row, 2), db_column_int(row, 3)};
    return db_end(db, error) < 0 ? -1 : found;
}

struct json_object *store_list_links(struct store *store, int64_t uid, int64_t now_us,
                                     struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *rows =
        DB_QUERY(db,
                 "SELECT links.id, jobs.id AS job, created_us / 1000000 AS created,"
                 "  expires_us / 1000000 AS expires FROM links LEFT JOIN jobs ON key = links.job"
                 " WHERE ?1 IN (links.uid, jobs.uid) AND expires_us > ?2 ORDER BY links.id",
                 db_int(uid), db_int(now_us));

    return db_end_with(db, db_rows_to_json(db, rows), error);
}

int store_revoke_links(struct store *store, const struct link_selection *selection,
                       struct error *error)
{
    struct db *db = db_write(store, DB_DURABLE);
    int64_t count =
        DB_RUN(db,
               "DELETE FROM links WHERE id = coalesce(?1, id) AND (?3 IS NULL OR job = ?3)"
               " AND (NOT ?4 OR job IS NULL)"
               " AND (?2 IS NULL OR ?2 IN (uid, (SELECT uid FROM jobs WHERE key = links.job)))",
               db_int(selection->id), db_int(selection->uid), db_int(selection->job),
               db_int(selection->logins_only));

    return db_end(db, error) < 0 ? -1 : (int)count;
}
