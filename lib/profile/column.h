/* A record is a C struct whose members are listed once, as lines of
 *
 *     X(type, name, merge, unit, description)
 *
 * The struct, its merge, its JSON, its CSV and its schema all follow from that list.
 *
 *   type       C member                  null        notes
 *   INT        int64_t name              NONE
 *   BOOL       int64_t name              NONE        0 or 1; MAX means any, MIN means all
 *   RANK       int64_t name              NONE        as a key, grouped in large jobs (groups.h)
 *   SECONDS    int64_t name_us           NONE        `name_s` in JSON; whole, so sums are exact
 *   TIME       int64_t name_us           NONE        `name` in JSON, as Unix seconds
 *   REAL       double name               NaN         never SUM, which would depend on the order
 *   TEXT       const char *name          NULL        owned: change it with text_set
 *   NODE       const char *name          NULL        as a key, grouped in large jobs
 *   CHOICE     const char *name          NULL        one of "a|b|c" in `unit`, least first
 *   WORDS      struct words name         (empty)     SUM is the union
 *   HISTOGRAM  struct histogram name     count NONE
 *   SIZES      struct histogram name     count NONE  with Darshan's bins
 *   SERIES     struct series name        length 0
 *
 * These embed another record, which the line names in place of a merge:
 *
 *   INLINE     its columns appear among this record's
 *   NESTED     it is an object of its own
 *   OPTIONAL   likewise, but null while all of its columns are
 *   LARGEST    as OPTIONAL, and merging keeps whole the one whose first column is larger
 *   EARLIEST   likewise, the one whose first column is smaller */
#pragma once

#include <stddef.h>

#include "lib/profile/histogram.h"
#include "lib/profile/series.h"
#include "lib/profile/value.h"
#include "lib/profile/words.h"
#include "lib/util/json_scan.h"

enum column_type {
    COLUMN_INT,
    COLUMN_BOOL,
    COLUMN_RANK,
    COLUMN_SECONDS,
    COLUMN_TIME,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_NODE,
    COLUMN_CHOICE,
    COLUMN_WORDS,
    COLUMN_HISTOGRAM,
    COLUMN_SIZES,
    COLUMN_SERIES,
    COLUMN_INLINE,
    COLUMN_NESTED,
    COLUMN_OPTIONAL,
    COLUMN_LARGEST,
    COLUMN_EARLIEST,
};

/* Each is commutative and associative. SUM, MIN and MAX pass over nulls. */
enum column_merge {
    MERGE_KEY, /* identifies a table's row; numbers and text only, and before other columns */
    MERGE_SUM,
    MERGE_MIN, /* also for a fact that every part which knows it agrees on */
    MERGE_MAX,
    MERGE_SAME,     /* null unless both sides hold the same value */
    MERGE_DISTINCT, /* text that is a sample of a set (distinct.h) */
    MERGE_DERIVED,  /* null after a merge, until profile_finish works it out again */
};

/* How a type is held in C. */
enum storage {
    STORAGE_NUMBER,
    STORAGE_REAL,
    STORAGE_TEXT,
    STORAGE_WORDS,
    STORAGE_HISTOGRAM,
    STORAGE_SERIES,
    STORAGE_RECORD,
};

/* Gives a record's columns, which end with a NULL name. */
typedef const struct column *(*record_type)(void);

struct column {
    const char *name;            /* as in JSON */
    struct json_slice json_name; /* its JSON_NAME */
    enum column_type type;
    enum storage storage;
    enum column_merge merge;
    record_type record; /* for STORAGE_RECORD */
    size_t offset;
    const char *unit;
    const char *description;
};

#define COLUMNS_FOR_EACH(each, type) for (const struct column *each = (type)(); each->name; each++)
#define KEYS_FOR_EACH(each, type) \
    for (const struct column *each = (type)(); each->name && each->merge == MERGE_KEY; each++)

/* The column's member in `record`. Const is the caller's to keep, as with strchr. */
static inline void *column_value(const struct column *column, const void *record)
{
    return (char *)record + column->offset;
}

/* Finds a column by its JSON name, looking into INLINE records, and moves `*record` to the struct
 * that holds it. */
const struct column *column_find(record_type type, const char *name, void **record);
/* The place of `text` among a CHOICE column's words, or -1. */
int column_choice(const struct column *column, const char *text);

/* Each type's line in the table above: (storage, C type, member suffix, JSON suffix). */
#define TYPE_INT(F, ...) F(NUMBER, int64_t, , "", __VA_ARGS__)
#define TYPE_BOOL TYPE_INT
#define TYPE_RANK TYPE_INT
#define TYPE_SECONDS(F, ...) F(NUMBER, int64_t, _us, "_s", __VA_ARGS__)
#define TYPE_TIME(F, ...) F(NUMBER, int64_t, _us, "", __VA_ARGS__)
#define TYPE_REAL(F, ...) F(REAL, double, , "", __VA_ARGS__)
#define TYPE_TEXT(F, ...) F(TEXT, const char *, , "", __VA_ARGS__)
#define TYPE_NODE TYPE_TEXT
#define TYPE_CHOICE TYPE_TEXT
#define TYPE_WORDS(F, ...) F(WORDS, struct words, , "", __VA_ARGS__)
#define TYPE_HISTOGRAM(F, ...) F(HISTOGRAM, struct histogram, , "", __VA_ARGS__)
#define TYPE_SIZES TYPE_HISTOGRAM
#define TYPE_SERIES(F, ...) F(SERIES, struct series, , "", __VA_ARGS__)
#define TYPE_INLINE(F, ...) F##_RECORD(__VA_ARGS__)
#define TYPE_NESTED TYPE_INLINE
#define TYPE_OPTIONAL TYPE_INLINE
#define TYPE_LARGEST TYPE_INLINE
#define TYPE_EARLIEST TYPE_INLINE

#define MEMBER_OF(storage, c_type, suffix, json_suffix, name, merge) c_type name##suffix;
#define MEMBER_OF_RECORD(name, record) struct record name;
#define AS_MEMBER(type, name, merge, unit, description) TYPE_##type(MEMBER_OF, name, merge)

#define COLUMN_NAME(text) text, JSON_NAME_SLICE(text)
#define COLUMN_OF(storage, c_type, suffix, json_suffix, type, name, merge)        \
    COLUMN_NAME(#name json_suffix), type, STORAGE_##storage, MERGE_##merge, NULL, \
        offsetof(self, name##suffix)
#define COLUMN_OF_RECORD(type, name, record) \
    COLUMN_NAME(#name), type, STORAGE_RECORD, MERGE_SUM, record##_columns, offsetof(self, name)
#define AS_COLUMN(type, name, merge, unit, description) \
    {TYPE_##type(COLUMN_OF, COLUMN_##type, name, merge), unit, description},

/* In a header: `struct name`, and its record_type `name_columns`. */
#define DECLARE_RECORD(name, COLUMNS) \
    struct name {                     \
        COLUMNS(AS_MEMBER)            \
    };                                \
    const struct column *name##_columns(void)

/* In the C file beside it. */
#define DEFINE_RECORD(name, COLUMNS)                                    \
    const struct column *name##_columns(void)                           \
    {                                                                   \
        typedef struct name self;                                       \
        static const struct column columns[] = {COLUMNS(AS_COLUMN){0}}; \
        return columns;                                                 \
    }                                                                   \
    const struct column *name##_columns(void)
