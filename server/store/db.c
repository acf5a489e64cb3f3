/* The connections: one that writes, and a pool that read.
 *
 * Waiting for the disk is most of a durable transaction, so writers that queue behind one join it,
 * each under a savepoint, and the last of them commits for all. None returns before that. */
#include "server/store/db.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "server/store/connection.h"

enum {
    READERS = 8,
    MAX_JOINED_WRITERS = 16,
    BUSY_TIMEOUT_MS = 20000, /* another process, such as --delete-user, may be writing */
};

/* A writer whose work is done, but not yet committed. */
struct pending_commit {
    bool done;
    int status;
    struct error *error;
    struct pending_commit *next;
};

struct store {
    struct db writer;
    atomic_int queued_writers;
    struct pending_commit *pending_commits; /* with their count, under the writer's lock */
    int pending_count;
    pthread_cond_t committed;
    struct db readers[READERS];
    sem_t free_readers;
};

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

    store->queued_writers++;
    pthread_mutex_lock(&db->in_use);
    store->queued_writers--;
    if (store->pending_commits) {
        DB_RUN(db, "SAVEPOINT joined");
        return db;
    }
    if (db->durability != durability)
        db_script(db, durability == DB_DURABLE ? "PRAGMA synchronous = FULL"
                                               : "PRAGMA synchronous = NORMAL");
    if (!db->failed)
        db->durability = durability;
    DB_RUN(db, "BEGIN IMMEDIATE");
    return db;
}

/* Reports the failure, if there was one, and forgets it. */
static int take_status(struct db *db, struct error *error)
{
    int status = db->failed ? error_set(error, "database: %s", db->failure.text) : 0;

    db->failed = false;
    return status;
}

static void commit_or_roll_back(struct db *db)
{
    DB_RUN(db, "COMMIT");
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
}

/* Ends the writer's transaction, with the same outcome for all who wait on it. */
static int commit_all(struct store *store, struct error *error)
{
    commit_or_roll_back(&store->writer);

    int status = take_status(&store->writer, error);
    for (struct pending_commit *pending = store->pending_commits; pending;
         pending = pending->next) {
        pending->done = true;
        pending->status = status;
        if (status < 0)
            *pending->error = *error;
    }
    store->pending_commits = NULL;
    store->pending_count = 0;
    pthread_cond_broadcast(&store->committed);
    return status;
}

static int await_commit(struct store *store, struct error *error)
{
    struct pending_commit pending = {.error = error, .next = store->pending_commits};

    store->pending_commits = &pending;
    store->pending_count++;
    while (!pending.done)
        pthread_cond_wait(&store->committed, &store->writer.in_use);
    return pending.status;
}

/* Commits the other writers' work, unless the failure made SQLite roll back everything. */
static int roll_back_own_work(struct store *store, struct error *error)
{
    struct db *db = &store->writer;
    struct error theirs;

    if (sqlite3_exec(db->connection, "ROLLBACK TO joined", NULL, NULL, NULL) != SQLITE_OK)
        return commit_all(store, error);
    take_status(db, error);
    commit_all(store, &theirs);
    return -1;
}

static int end_writing(struct store *store, struct error *error)
{
    struct db *db = &store->writer;

    if (store->pending_commits)
        DB_RUN(db, "RELEASE joined");
    if (db->failed && store->pending_commits)
        return roll_back_own_work(store, error);
    if (!db->failed && db->durability == DB_DURABLE && store->queued_writers > 0 &&
        store->pending_count < MAX_JOINED_WRITERS)
        return await_commit(store, error);
    return commit_all(store, error);
}

static int end_reading(struct db *db, struct error *error)
{
    commit_or_roll_back(db);
    return take_status(db, error);
}

int db_end(struct db *db, struct error *error)
{
    bool is_writer = db == &db->store->writer;

    db_reset_statements(db);
    int status = is_writer ? end_writing(db->store, error) : end_reading(db, error);
    pthread_mutex_unlock(&db->in_use);
    if (!is_writer)
        sem_post(&db->store->free_readers);
    return status;
}

int db_run_alone(struct store *store, const char *sql, const struct db_value *values,
                 struct error *error)
{
    struct db *db = &store->writer;

    pthread_mutex_lock(&db->in_use);
    if (store->pending_commits)
        commit_all(store, error);
    db_run(db, db_query(db, sql, values));

    int status = take_status(db, error);
    pthread_mutex_unlock(&db->in_use);
    return status;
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
    /* Every writer waits for a checkpoint, so many short ones leave the CPUs idle least. */
    if (db == &store->writer)
        db_script(db, "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 1024");
    return db->failed ? error_set(error, "%s", db->failure.text) : 0;
}

static void disconnect(struct db *db)
{
    db_forget_statements(db);
    sqlite3_close(db->connection);
}

struct store *db_connect(const char *path, struct error *error)
{
    /* Its statistics would make every allocation of every thread take one lock. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    struct store *store = xcalloc(1, sizeof *store);
    int status = connect_to(store, &store->writer, path, error);

    pthread_cond_init(&store->committed, NULL);
    sem_init(&store->free_readers, 0, READERS);
    for (size_t i = 0; i < READERS && status == 0; i++)
        status = connect_to(store, &store->readers[i], path, error);
    if (status < 0) {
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
