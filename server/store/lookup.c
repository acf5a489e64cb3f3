#include "server/store/lookup.h"

#include <stdio.h>

#include "lib/profile/value.h"
#include "server/store/db.h"

enum {
    NAMED_STEPS = 8
};

/* A job learns its leader from its own environment, so it could claim to be part of anyone's. */
#define OWNS_LEADER "EXISTS (SELECT 1 FROM jobs AS leader WHERE id = ?1 AND +uid = jobs.uid) DESC, "

#define FIND_JOB(by_name, preferred)                                                       \
    "SELECT key, id, uid, run, state = 'running', heard_us, step_count > 1"                \
    "  OR EXISTS (SELECT 1 FROM steps WHERE job = jobs.key AND step IN ('batch', '1'))"    \
    " FROM jobs WHERE " by_name " AND (?3 OR +uid = ?4 OR +key = ?5)"                      \
    "  AND cluster = coalesce(?6, cluster)"                                                \
    "  AND (?7 IS NULL OR EXISTS (SELECT 1 FROM steps WHERE job = jobs.key AND run = ?7))" \
    " ORDER BY " preferred "+start_us DESC, key DESC LIMIT 1"

static void find_job(struct db *db, const struct lookup *lookup, struct found *found)
{
    const struct job_name *name = &lookup->name;
    const char *sql =
        known(name->array_task)   ? FIND_JOB("array_job_id = ?1 AND array_task_id = ?2", "")
        : known(name->het_offset) ? FIND_JOB("het_job_id = ?1 AND het_offset = ?2", OWNS_LEADER)
                                  : FIND_JOB("id = ?1", "");
    sqlite3_stmt *row =
        DB_QUERY(db, sql, db_int(name->id), db_int(value_max(name->array_task, name->het_offset)),
                 db_int(lookup->scope.everyone), db_int(lookup->scope.uid),
                 db_int(lookup->scope.shared_job), db_text(lookup->cluster), db_text(lookup->run));

    if (!db_next(db, row))
        return;
    found->job = db_column_int(row, 0);
    found->id = db_column_int(row, 1);
    found->uid = db_column_int(row, 2);
    snprintf(found->run, sizeof found->run, "%s", db_column_text(row, 3));
    found->running = db_column_int(row, 4);
    found->heard_us = db_column_int(row, 5);
    found->may_have_more_steps = db_column_int(row, 6);
}

/* Step 0 of a heterogeneous job's component is stored as 0+OFFSET, and answers to both. */
static void find_step(struct db *db, const char *name, struct found *found)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT key, state = 'running', node_count, ended_nodes FROM steps"
                 " WHERE job = ?1 AND step IN"
                 "  (?2, ?2 || '+' || (SELECT coalesce(het_offset, 0) FROM jobs WHERE key = ?1))"
                 " ORDER BY step",
                 db_int(found->job), db_text(name));

    if (!db_next(db, row))
        return;
    found->step = db_column_int(row, 0);
    found->running = db_column_int(row, 1);
    found->node_count = db_column_int(row, 2);
    found->ended_nodes = db_column_int(row, 3);
}

int store_find(struct store *store, const struct lookup *lookup, struct found *found,
               struct error *error)
{
    struct db *db = db_read(store);

    *found = (struct found){.job = NONE, .step = NONE};
    find_job(db, lookup, found);
    if (known(found->job) && lookup->name.step[0])
        find_step(db, lookup->name.step, found);
    return db_end(db, error);
}

int store_newest_job(struct store *store, int64_t uid, int64_t *job, struct error *error)
{
    struct db *db = db_read(store);

    *job =
        DB_NUMBER(db, "SELECT key FROM jobs WHERE uid = ? ORDER BY start_us DESC, key DESC LIMIT 1",
                  db_int(uid));
    return db_end(db, error);
}

int store_name_steps(struct store *store, int64_t job, struct buffer *names, struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row = DB_QUERY(db, "SELECT step FROM steps WHERE job = ? ORDER BY key LIMIT ?",
                                 db_int(job), db_int(NAMED_STEPS + 1));

    for (int i = 0; db_next(db, row); i++)
        buffer_printf(names, "%s%s", i ? ", " : "",
                      i < NAMED_STEPS ? db_column_text(row, 0) : "...");
    return db_end(db, error);
}
