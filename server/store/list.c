#include "server/store/list.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "server/store/db.h"

enum {
    MAX_VALUES = 24 + MAX_OUTCOMES,
    FEW_ROWS = 5000,
};

/* SQL with its parameters, put together from fixed pieces. */
struct query {
    struct buffer sql;
    struct db_value values[MAX_VALUES];
    int count;
};

/* Adds the condition unless the value is null. Each @ in it stands for the value. */
static void where(struct query *query, const char *condition, struct db_value value)
{
    if (value.type == SQLITE_NULL)
        return;
    query->values[query->count++] = value;
    buffer_puts(&query->sql, " AND ");
    for (const char *c = condition; *c; c++) {
        if (*c == '@')
            buffer_printf(&query->sql, "?%d", query->count);
        else
            buffer_append(&query->sql, c, 1);
    }
}

/* SQLite cannot tell which is quicker: to start from the few jobs that have a rare value, or to go
 * through the jobs in order until a page of them have had a common one. Either way it must use an
 * index that begins with the value, in which those jobs share a few pages. */
static void where_related(struct db *db, struct query *query, const char *table, const char *column,
                          const char *value)
{
    if (!value)
        return;

    char *count = xasprintf("SELECT count(*) FROM (SELECT 1 FROM %s WHERE %s = ? LIMIT %d)", table,
                            column, FEW_ROWS);
    char *condition =
        DB_NUMBER(db, count, db_text(value)) < FEW_ROWS
            ? xasprintf("key IN (SELECT job FROM %s WHERE %s = @)", table, column)
            : xasprintf("EXISTS (SELECT 1 FROM %s WHERE %s = @ AND job = key)", table, column);
    where(query, condition, db_text(value));
    free(condition);
    free(count);
}

static void append_outcomes(struct query *query, const struct job_filter *filter)
{
    for (int i = 0; i < MAX_OUTCOMES; i++) {
        query->values[query->count++] = db_text(filter->outcomes[i]);
        buffer_printf(&query->sql, "%s?%d", i ? ", " : " IN (", query->count);
    }
    buffer_puts(&query->sql, ")");
}

static bool has_few_with_outcomes(struct db *db, const struct job_filter *filter)
{
    struct query query = {0};

    buffer_puts(&query.sql, "SELECT count(*) FROM (SELECT 1 FROM jobs WHERE outcome");
    append_outcomes(&query, filter);
    buffer_printf(&query.sql, " LIMIT %d)", FEW_ROWS);
    int64_t count = db_number(db, db_query(db, query.sql.data, query.values));
    buffer_free(&query.sql);
    return count < FEW_ROWS;
}

static bool is_state_rare(const struct job_filter *filter)
{
    return filter->state && strcmp(filter->state, "complete") != 0;
}

/* The outcome's index has the newest first; for another order it helps only if few jobs ended that
 * way. Those of the owner and the name narrow a search more. */
static void where_outcome(struct db *db, struct query *query, const struct job_filter *filter)
{
    if (!filter->outcomes[0][0])
        return;

    bool uses_index = !known(filter->uid) && !filter->name && !is_state_rare(filter) &&
                      (!filter->by_loss || has_few_with_outcomes(db, filter));
    buffer_printf(&query->sql, " AND +state != 'running' AND %soutcome", uses_index ? "" : "+");
    append_outcomes(query, filter);
}

static void add_filters(struct db *db, struct query *query, const struct job_filter *filter)
{
    bool skips_state_index =
        known(filter->uid) || filter->name || (filter->outcomes[0][0] && !is_state_rare(filter));

    where(query, "uid = @", db_int(filter->uid));
    where(query, "user = @", db_text(filter->user));
    where(query, "cluster = @", db_text(filter->cluster));
    where(query, known(filter->uid) ? "+name = @" : "name = @", db_text(filter->name));
    where(query, skips_state_index ? "+state = @" : "state = @", db_text(filter->state));
    where_outcome(db, query, filter);
    where(query, "start_us <= @", db_int(filter->until_us));
    /* The second half lets the index end the search. */
    where(query, "last_us >= @ AND start_us >= @ - (SELECT max(last_us - start_us) FROM jobs)",
          db_int(filter->since_us));
    where(query,
          "(instr(lower(name), lower(@)) OR instr(user, @) OR instr(account, @) OR"
          " instr(partition, @) OR '' || id = @ OR '' || array_job_id = @ OR " JOB_NAME " = @)",
          db_text(filter->search));
    where_related(db, query, "step_nodes", "node", filter->node);
    where_related(db, query, "job_mounts", "mount", filter->mount);
    where_related(db, query, "job_findings INDEXED BY job_findings_by_name", "finding",
                  filter->finding);
}

/* A cursor is the last row's sort value and key, as VALUE_KEY. */
static bool add_cursor(struct query *query, const char *order, const char *cursor)
{
    char *rest;
    double value = strtod(cursor, &rest);
    int64_t key;

    if (*rest != '_' || !isfinite(value) || !parse_int(rest + 1, 0, INT64_MAX, &key))
        return false;
    query->values[query->count++] = db_real(value);
    query->values[query->count++] = db_int(key);
    buffer_printf(&query->sql, " AND (jobs.%s, key) < (?%d, ?%d)", order, query->count - 1,
                  query->count);
    return true;
}

static struct json_object *read_page(struct db *db, const struct query *query, int64_t limit)
{
    struct json_object *page = allocated(json_object_new_object());
    struct json_object *jobs = allocated(json_object_new_array());
    sqlite3_stmt *row = db_query(db, query->sql.data, query->values);
    char *cursor = NULL;
    int64_t count = 0;

    while (db_next(db, row) && count++ < limit) {
        json_object_array_add(jobs, db_row_to_json(row));
        if (count == limit)
            cursor =
                xasprintf("%.17g_%" PRId64, sqlite3_column_double(row, 0), db_column_int(row, 1));
    }
    json_object_object_add(page, "jobs", jobs);
    json_object_object_add(page, "next", json_from_text(count > limit ? cursor : NULL));
    free(cursor);
    return page;
}

struct json_object *store_list_jobs(struct store *store, const struct job_filter *filter,
                                    struct error *error)
{
    const char *order = filter->by_loss ? "node_seconds_lost" : "start_us";
    struct query query = {0};

    /* The page is chosen first, or each job that matches would have its columns worked out. */
    buffer_printf(&query.sql,
                  "SELECT %s AS _order, key AS _key, %s FROM jobs"
                  " WHERE key IN (SELECT key FROM jobs WHERE 1",
                  order, JOB_LIST_COLUMNS);
    if (filter->cursor && !add_cursor(&query, order, filter->cursor)) {
        buffer_free(&query.sql);
        errno = EINVAL;
        error_set(error, "cursor: expected the `next` of an earlier page");
        return NULL;
    }

    struct db *db = db_read(store);
    add_filters(db, &query, filter);
    query.values[query.count++] = db_int(filter->limit + 1);
    buffer_printf(&query.sql,
                  " ORDER BY %s DESC, key DESC LIMIT ?%d) ORDER BY +_order DESC, key DESC", order,
                  query.count);

    struct json_object *page = read_page(db, &query, filter->limit);
    buffer_free(&query.sql);
    return db_end_with(db, page, error);
}
