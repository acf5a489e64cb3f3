/* The connections: one that writes, and a pool that read. */
#include "server/store/db.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <uthash.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "server/store/schema.h"

enum {
    READERS = 8,
    BUSY_TIMEOUT_MS = 20000, /* another process, such as --delete-user, may be writing */
};

struct statement {
    sqlite3_stmt *prepared;
    UT_hash_handle hh; /* by its SQL */
};

struct db {
    struct store *store;
    sqlite3 *connection;
    pthread_mutex_t in_use;
    struct statement *statements;
    enum db_durability durability;
    bool failed;
    struct error failure;
};

struct store {
    struct db writer;
    struct db readers[READERS];
    sem_t free_readers;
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

struct db *db_read(struct store *store)
{
    struct db *db = store->readers;

    while (sem_wait(&store->free_readers) < 0)
        ;
    while (pthread_mutex_trylock(&db->in_use) != 0)
        db = store->readers + (db - store->readers + 1) % READERS;
    DB_RUN(db, "BEGIN");
    return db;
}

struct db *db_write(struct store *store, enum db_durability durability)
{
    struct db *db = &store->writer;

    pthread_mutex_lock(&db->in_use);
    if (db->durability != durability)
        db_script(db, durability == DB_DURABLE ? "PRAGMA synchronous = FULL"
                                               : "PRAGMA synchronous = NORMAL");
    if (!db->failed)
        db->durability = durability;
    DB_RUN(db, "BEGIN IMMEDIATE");
    return db;
}

static int release(struct db *db, struct error *error)
{
    int status = db->failed ? error_set(error, "database: %s", db->failure.text) : 0;

    db->failed = false;
    pthread_mutex_unlock(&db->in_use);
    if (db != &db->store->writer)
        sem_post(&db->store->free_readers);
    return status;
}

int db_end(struct db *db, struct error *error)
{
    for (struct statement *each = db->statements; each; each = each->hh.next)
        if (sqlite3_stmt_busy(each->prepared))
            check(db, sqlite3_reset(each->prepared));
    DB_RUN(db, "COMMIT");
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    return release(db, error);
}

int db_run_alone(struct store *store, const char *sql, const struct db_value *values,
                 struct error *error)
{
    struct db *db = &store->writer;

    pthread_mutex_lock(&db->in_use);
    db_run(db, db_query(db, sql, values));
    return release(db, error);
}

static int connect_to(struct store *store, struct db *db, const char *path, struct error *error)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    db->store = store;
    pthread_mutex_init(&db->in_use, NULL);
    if (sqlite3_open_v2(path, &db->connection, flags, NULL) != SQLITE_OK)
        return error_set(error, "cannot open it: %s",
                         strerror(sqlite3_system_errno(db->connection)));
    sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
    db_script(db, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                  "PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY");
    return db->failed ? error_set(error, "%s", db->failure.text) : 0;
}

static void disconnect(struct db *db)
{
    struct statement *each = db->statements;

    HASH_CLEAR(hh, db->statements);
    for (struct statement *next; each; each = next) {
        next = each->hh.next;
        sqlite3_finalize(each->prepared);
        free(each);
    }
    sqlite3_close(db->connection);
}

struct store *store_open(const char *path, struct error *error)
{
    /* Its statistics would make every allocation of every thread take one lock. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    struct store *store = xcalloc(1, sizeof *store);
    int status = connect_to(store, &store->writer, path, error);

    sem_init(&store->free_readers, 0, READERS);
    for (size_t i = 0; i < READERS && status == 0; i++)
        status = connect_to(store, &store->readers[i], path, error);
    if (status < 0 || schema_update(store, error) < 0) {
        error_prefix(error, "%s", path);
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < READERS; i++)
        disconnect(&store->readers[i]);
    disconnect(&store->writer);
    free(store);
}
