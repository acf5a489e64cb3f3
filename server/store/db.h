/* SQLite for the other files of this folder. A transaction remembers its first failure, after which
 * its queries give no rows, so that only its end needs checking:
 *
 *     struct db *db = db_read(store);
 *     for (sqlite3_stmt *row = DB_QUERY(db, "SELECT ... ?", db_int(key)); db_next(db, row);)
 *         ...
 *     return db_end(db, error);
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/json.h"
#include "server/store/store.h"

/* A parameter. What it points to must last until the query has been read. */
struct db_value {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t number;
    double real;
    const void *data;
    size_t length;
};

/* NONE, NaN and NULL become SQL's NULL. */
struct db_value db_int(int64_t number);
struct db_value db_real(double real);
struct db_value db_text(const char *text);
struct db_value db_blob(const struct buffer *bytes);

enum db_durability {
    DB_DURABLE,  /* on disk when db_end returns */
    DB_REDOABLE, /* a power cut may undo it, whole */
};

/* store_open, whatever the schema. */
struct store *db_connect(const char *path, struct error *error);

/* Each begins a transaction. There is one writer at a time, and it never holds up a reader. */
struct db *db_read(struct store *store);
struct db *db_write(struct store *store, enum db_durability durability);
/* Commits, or rolls back after a failure. */
int db_end(struct db *db, struct error *error);
void db_fail(struct db *db, const char *message);

#define DB_VALUES(...) ((const struct db_value[]){__VA_ARGS__ __VA_OPT__(, ){0}})
#define DB_QUERY(db, sql, ...) db_query(db, sql, DB_VALUES(__VA_ARGS__))
#define DB_RUN(db, sql, ...) db_run(db, DB_QUERY(db, sql, __VA_ARGS__))
#define DB_NUMBER(db, sql, ...) db_number(db, DB_QUERY(db, sql, __VA_ARGS__))

/* Statements are prepared once and kept, so SQL must never hold a value. */
sqlite3_stmt *db_query(struct db *db, const char *sql, const struct db_value *values);
bool db_next(struct db *db, sqlite3_stmt *row);
/* Returns how many rows it changed. */
int64_t db_run(struct db *db, sqlite3_stmt *statement);
/* The first column of the first row, or NONE. */
int64_t db_number(struct db *db, sqlite3_stmt *row);
/* Several statements without parameters. */
void db_script(struct db *db, const char *sql);
/* One that cannot be part of a transaction, such as VACUUM. */
int db_run_alone(struct store *store, const char *sql, const struct db_value *values,
                 struct error *error);

int64_t db_column_int(sqlite3_stmt *row, int column);
const char *db_column_text(sqlite3_stmt *row, int column);
void db_column_append(sqlite3_stmt *row, int column, struct buffer *out);

/* A row as an object whose fields are its columns, but for those whose names begin with `_`. */
struct json_object *db_row_to_json(sqlite3_stmt *row);
struct json_object *db_rows_to_json(struct db *db, sqlite3_stmt *row);
/* db_end for a transaction whose result is JSON, which a failure frees. Sets errno to EIO then. */
struct json_object *db_end_with(struct db *db, struct json_object *result, struct error *error);
