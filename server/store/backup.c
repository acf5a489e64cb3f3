#include "server/store/backup.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "server/store/schema.h"

static int64_t read_number(sqlite3 *connection, const char *sql)
{
    sqlite3_stmt *row = NULL;

    sqlite3_prepare_v2(connection, sql, -1, &row, NULL);
    int64_t number = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : -1;
    sqlite3_finalize(row);
    return number;
}

static int open_file(const char *path, int flags, sqlite3 **connection, struct error *error)
{
    if (sqlite3_open_v2(path, connection, flags, NULL) != SQLITE_OK)
        return error_set(error, "cannot open %s: %s", path,
                         strerror(sqlite3_system_errno(*connection)));
    return 0;
}

static int check_source(sqlite3 *source, const char *path, struct error *error)
{
    if (schema_check(read_number(source, "PRAGMA application_id"),
                     read_number(source, "PRAGMA user_version"), error) < 0)
        return error_prefix(error, "%s", path);
    return 0;
}

/* In one step, which is one read transaction: writers go on, and do not make it start again. */
static int copy_pages(sqlite3 *source, sqlite3 *target, const char *then_sql, struct error *error)
{
    sqlite3_backup *backup = sqlite3_backup_init(target, "main", source, "main");
    int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(target);

    sqlite3_backup_finish(backup);
    if (code != SQLITE_DONE)
        return error_set(error, "cannot copy the database: %s", sqlite3_errstr(code));
    if (read_number(target, "SELECT quick_check = 'ok' FROM pragma_quick_check") != 1 ||
        sqlite3_exec(target, then_sql, NULL, NULL, NULL) != SQLITE_OK)
        return error_set(error, "the database to copy is damaged");
    return 0;
}

static int copy_file(const char *from, const char *to, const char *then_sql, struct error *error)
{
    sqlite3 *source = NULL, *target = NULL;
    int status = 0;

    unlink(to);
    if (open_file(from, SQLITE_OPEN_READONLY, &source, error) < 0 ||
        check_source(source, from, error) < 0 ||
        open_file(to, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &target, error) < 0 ||
        copy_pages(source, target, then_sql, error) < 0)
        status = -1;
    sqlite3_close(source);
    sqlite3_close(target);
    return status;
}

/* A write-ahead log that outlived its database would be replayed into the new one. */
static int remove_log(const char *database, struct error *error)
{
    char *path = xasprintf("%s-wal", database);
    int status =
        unlink(path) < 0 && errno != ENOENT ? error_errno(error, "cannot remove %s", path) : 0;

    free(path);
    return status;
}

static int replace(const char *from, const char *to, const char *then_sql, struct error *error)
{
    char *temporary = xasprintf("%s.new", to);
    int status = copy_file(from, temporary, then_sql, error);

    if (status == 0)
        status = remove_log(to, error);
    if (status == 0 && rename(temporary, to) < 0)
        status = error_errno(error, "cannot write %s", to);
    unlink(temporary);
    free(temporary);
    return status;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int store_backup(const char *database, const char *backup, struct error *error)
{
    if (same_file(database, backup))
        return error_set(error, "%s is the database itself", backup);
    return replace(database, backup, "PRAGMA journal_mode = DELETE", error);
}

int store_restore(const char *database, const char *backup, struct error *error)
{
    return replace(backup, database, "PRAGMA journal_mode = DELETE; DELETE FROM links", error);
}
