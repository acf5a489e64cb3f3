/* A query's rows as JSON. */
#include <errno.h>
#include <stdio.h>

#include "lib/util/alloc.h"
#include "server/store/db.h"

static struct json_object *column_json(sqlite3_stmt *row, int column)
{
    char digits[32];

    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_object_new_int64(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        snprintf(digits, sizeof digits, "%.16g", sqlite3_column_double(row, column));
        return json_object_new_double_s(sqlite3_column_double(row, column), digits);
    default:
        return json_from_text(db_column_text(row, column));
    }
}

struct json_object *db_row_to_json(sqlite3_stmt *row)
{
    struct json_object *object = allocated(json_object_new_object());

    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *name = sqlite3_column_name(row, column);

        if (name[0] != '_')
            json_object_object_add(object, name, column_json(row, column));
    }
    return object;
}

struct json_object *db_rows_to_json(struct db *db, sqlite3_stmt *row)
{
    struct json_object *rows = allocated(json_object_new_array());

    while (db_next(db, row))
        json_object_array_add(rows, db_row_to_json(row));
    return rows;
}

struct json_object *db_end_with(struct db *db, struct json_object *result, struct error *error)
{
    if (db_end(db, error) == 0)
        return result;
    json_object_put(result);
    errno = EIO;
    return NULL;
}
