/* Running queries on one connection, which keeps them prepared. */
#include <math.h>
#include <string.h>
#include <uthash.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "server/store/connection.h"

struct statement {
    sqlite3_stmt *prepared;
    UT_hash_handle hh; /* by its SQL */
};

struct db_value db_int(int64_t number)
{
    return (struct db_value){known(number) ? SQLITE_INTEGER : SQLITE_NULL, .number = number};
}

struct db_value db_real(double real)
{
    return (struct db_value){isnan(real) ? SQLITE_NULL : SQLITE_FLOAT, .real = real};
}

struct db_value db_text(const char *text)
{
    return (struct db_value){text ? SQLITE_TEXT : SQLITE_NULL, .data = text};
}

struct db_value db_blob(const struct buffer *bytes)
{
    return (struct db_value){SQLITE_BLOB, .data = bytes->data, .length = bytes->length};
}

void db_fail(struct db *db, const char *message)
{
    if (!db->failed)
        error_set(&db->failure, "%s", message);
    db->failed = true;
}

static void check(struct db *db, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        db_fail(db, sqlite3_errmsg(db->connection));
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
    struct statement *statement;
    sqlite3_stmt *prepared;

    HASH_FIND_STR(db->statements, sql, statement);
    if (statement) {
        sqlite3_reset(statement->prepared);
        return statement->prepared;
    }
    check(db,
          sqlite3_prepare_v3(db->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL));
    if (!prepared)
        return NULL;
    statement = xcalloc(1, sizeof *statement);
    statement->prepared = prepared;
    sql = sqlite3_sql(prepared);
    HASH_ADD_KEYPTR(hh, db->statements, sql, strlen(sql), statement);
    return prepared;
}

static int bind(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->number);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->data, value->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *db_query(struct db *db, const char *sql, const struct db_value *values)
{
    sqlite3_stmt *statement = db->failed ? NULL : prepare(db, sql);
    int wanted = sqlite3_bind_parameter_count(statement);

    for (int i = 0; i < wanted && !db->failed; i++) {
        if (!values[i].type)
            db_fail(db, "a query lacks a parameter");
        else
            check(db, bind(statement, i + 1, &values[i]));
    }
    return statement;
}

bool db_next(struct db *db, sqlite3_stmt *row)
{
    int code = db->failed ? SQLITE_DONE : sqlite3_step(row);

    check(db, code);
    return code == SQLITE_ROW;
}

int64_t db_run(struct db *db, sqlite3_stmt *statement)
{
    while (db_next(db, statement))
        ;
    return db->failed ? 0 : sqlite3_changes(db->connection);
}

int64_t db_column_int(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NONE
                                                           : sqlite3_column_int64(row, column);
}

const char *db_column_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

void db_column_append(sqlite3_stmt *row, int column, struct buffer *out)
{
    const void *data = sqlite3_column_blob(row, column);

    buffer_append(out, data, (size_t)sqlite3_column_bytes(row, column));
}

int64_t db_number(struct db *db, sqlite3_stmt *row)
{
    int64_t number = db_next(db, row) ? db_column_int(row, 0) : NONE;

    check(db, sqlite3_reset(row));
    return number;
}

void db_script(struct db *db, const char *sql)
{
    if (!db->failed)
        check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

void db_reset_statements(struct db *db)
{
    for (struct statement *each = db->statements; each; each = each->hh.next)
        if (sqlite3_stmt_busy(each->prepared))
            check(db, sqlite3_reset(each->prepared));
}

void db_forget_statements(struct db *db)
{
    struct statement *each = db->statements;

    HASH_CLEAR(hh, db->statements);
    for (struct statement *next; each; each = next) {
        next = each->hh.next;
        sqlite3_finalize(each->prepared);
        free(each);
    }
}
