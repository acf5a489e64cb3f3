/* What db.c and queries.c share. */
#pragma once

#include <pthread.h>

#include "server/store/db.h"

struct db {
    struct store *store;
    sqlite3 *connection;
    pthread_mutex_t in_use;
    struct statement *statements;
    enum db_durability durability;
    bool failed;
    struct error failure;
};

/* Ends the queries that were not read to their end. */
void db_reset_statements(struct db *db);
void db_forget_statements(struct db *db);
