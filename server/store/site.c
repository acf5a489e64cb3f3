#include "server/store/site.h"

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "server/store/db.h"
#include "server/store/list.h"

enum {
    HISTORY_JOBS = 200
};

#define WEEK_US (7 * 86400 * US_PER_S)

/* In these, ?1 and ?2 are the window. A row that sticks out of it counts in proportion. */
#define IN_WINDOW "last_us > ?1 AND start_us <= ?2"
#define SHARE \
    "coalesce(1.0 * (min(last_us, ?2) - max(start_us, ?1)) / nullif(last_us - start_us, 0), 1.0)"
#define AMOUNT(column) "CAST(round(sum(" column " * " SHARE ")) AS INTEGER) AS " column
#define LATENCY "sum(time_ns * " SHARE ") / nullif(sum(calls * " SHARE "), 0) AS latency_ns"
#define CPU "sum(cpu_us * " SHARE ") / 1e6 AS cpu_s"
// clang-format off
#define FILE_AMOUNTS \
    AMOUNT("read_bytes") "," AMOUNT("write_bytes") "," AMOUNT("calls") "," AMOUNT("time_ns") "," LATENCY
#define TCP_AMOUNTS AMOUNT("tcp_bytes") "," AMOUNT("retransmits")
#define NODE_AMOUNTS FILE_AMOUNTS "," CPU "," TCP_AMOUNTS
// clang-format on

#define LOAD_QUERIES(amounts, rows, order)                                                         \
    {                                                                                              \
        "SELECT count(DISTINCT job) AS job_count," amounts " FROM " rows " AND " IN_WINDOW,        \
            "SELECT " JOB_LIST_COLUMNS ", loads.* FROM (SELECT job AS _job," amounts " FROM " rows \
            " AND " IN_WINDOW " GROUP BY job) AS loads JOIN jobs ON key = _job"                    \
            " ORDER BY " order " DESC, read_bytes + write_bytes DESC LIMIT ?4"                     \
    }

static const struct load_queries {
    const char *total, *by_job;
} mount_queries = LOAD_QUERIES(FILE_AMOUNTS, "mount_loads WHERE mount = ?3", "time_ns"),
  node_queries = LOAD_QUERIES(NODE_AMOUNTS, "step_nodes WHERE node = ?3", "cpu_s");

static sqlite3_stmt *query_window(struct db *db, const char *sql, const struct window *window,
                                  const char *name)
{
    return DB_QUERY(db, sql, db_int(window->since_us), db_int(window->until_us), db_text(name),
                    db_int(window->limit));
}

static struct json_object *one_row(struct db *db, sqlite3_stmt *row)
{
    return db_next(db, row) ? db_row_to_json(row) : NULL;
}

static struct window week_before(const struct window *window)
{
    return (struct window){or_zero(window->since_us - WEEK_US), window->since_us, window->limit};
}

static struct json_object *answer_for(struct db *db, const struct window *window)
{
    struct json_object *answer =
        one_row(db, query_window(db, "SELECT ?1 / 1e6 AS since, ?2 / 1e6 AS until", window, NULL));

    return answer ? answer : allocated(json_object_new_object());
}

struct json_object *store_site_load(struct store *store, const char *mount, const char *node,
                                    const struct window *window, struct error *error)
{
    const struct load_queries *queries = mount ? &mount_queries : &node_queries;
    const char *name = mount ? mount : node;
    struct window before = week_before(window);
    struct db *db = db_read(store);
    struct json_object *answer = answer_for(db, window);

    json_object_object_add(answer, mount ? "mount" : "node", json_from_text(name));
    json_object_object_add(answer, "window",
                           one_row(db, query_window(db, queries->total, window, name)));
    json_object_object_add(answer, "week_before",
                           one_row(db, query_window(db, queries->total, &before, name)));
    json_object_object_add(answer, "jobs",
                           db_rows_to_json(db, query_window(db, queries->by_job, window, name)));
    return db_end_with(db, answer, error);
}

struct json_object *store_site_mounts(struct store *store, const struct window *window,
                                      struct error *error)
{
    struct db *db = db_read(store);
    struct json_object *answer = answer_for(db, window);
    sqlite3_stmt *rows = DB_QUERY(
        db,
        "SELECT now.*, usual.latency_ns AS week_before_latency_ns FROM"
        " (SELECT mount, count(DISTINCT job) AS job_count," FILE_AMOUNTS
        "  FROM mount_loads WHERE " IN_WINDOW " GROUP BY mount) AS now LEFT JOIN"
        " (SELECT mount, total(time_ns) / nullif(total(calls), 0) AS latency_ns FROM mount_loads"
        "  WHERE last_us > ?3 AND last_us <= ?1 GROUP BY mount) AS usual USING (mount)"
        " ORDER BY time_ns DESC LIMIT ?4",
        db_int(window->since_us), db_int(window->until_us), db_int(week_before(window).since_us),
        db_int(window->limit));

    json_object_object_add(answer, "mounts", db_rows_to_json(db, rows));
    return db_end_with(db, answer, error);
}

struct json_object *store_site_nodes(struct store *store, const struct window *window,
                                     struct error *error)
{
    static const char sql[] =
        "SELECT node, count(*) AS job_count, count(straggled) AS straggled_jobs,"
        "  total(seconds_lost) AS seconds_lost, sum(retransmits > 0) AS retransmitting_jobs,"
        "  sum(retransmits) AS retransmits, sum(tcp_bytes) AS tcp_bytes FROM"
        " (SELECT node, job," TCP_AMOUNTS " FROM step_nodes INDEXED BY step_nodes_by_time"
        "  WHERE " IN_WINDOW " GROUP BY node, job)"
        " LEFT JOIN (SELECT job, node, seconds_lost, 1 AS straggled FROM job_findings"
        "  WHERE finding = ?3) USING (node, job)"
        " GROUP BY node HAVING straggled_jobs > 0 OR retransmitting_jobs > 0"
        " ORDER BY straggled_jobs DESC, retransmitting_jobs DESC, sum(retransmits) DESC LIMIT ?4";
    struct db *db = db_read(store);
    struct json_object *answer = answer_for(db, window);

    json_object_object_add(answer, "nodes",
                           db_rows_to_json(db, query_window(db, sql, window, "straggler_node")));
    return db_end_with(db, answer, error);
}

static void add_calls(struct histogram *latency, int64_t *calls, sqlite3_stmt *row, int column)
{
    value_add(&latency->count, db_column_int(row, column));
    latency->sum += or_zero(db_column_int(row, column + 1));
    *calls = latency->count;
}

int store_mount_history(struct store *store, const char *mount, int64_t job, struct file_use *use,
                        struct error *error)
{
    struct db *db = db_read(store);
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT reads, read_ns, read_bytes, writes, write_ns, write_bytes, metadata_calls,"
                 "  metadata_ns, syncs, sync_ns FROM job_mounts WHERE mount = ? AND job < ?"
                 " ORDER BY job DESC LIMIT ?",
                 db_text(mount), db_int(job), db_int(HISTORY_JOBS));
    int count = 0;

    for (; db_next(db, row); count++) {
        add_calls(&use->read_latency_ns, &use->reads, row, 0);
        value_add(&use->read_bytes, db_column_int(row, 2));
        add_calls(&use->write_latency_ns, &use->writes, row, 3);
        value_add(&use->write_bytes, db_column_int(row, 5));
        value_add(&use->opens, db_column_int(row, 6));
        value_add(&use->metadata_ns, db_column_int(row, 7));
        value_add(&use->syncs, db_column_int(row, 8));
        value_add(&use->sync_ns, db_column_int(row, 9));
    }
    return db_end(db, error) < 0 ? -1 : count;
}
