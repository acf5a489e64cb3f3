/* A record seen as a flat list of single values, named as in JSON with dots between the levels:
 * `path`, `time.compute_s`, `latency_ns.p99`. Tables and CSV are both made of these. */
#pragma once

#include "lib/profile/record.h"
#include "lib/util/buffer.h"

enum statistic {
    STATISTIC_NONE,
    STATISTIC_COUNT,
    STATISTIC_SUM,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_MEAN,
    STATISTIC_P50,
    STATISTIC_P90,
    STATISTIC_P99,
    STATISTIC_BIN, /* plus the index of a size bin */
};

struct field {
    char name[96];
    const struct column *column;
    size_t offset; /* of the record that has the column */
    int statistic; /* for a histogram */
};

struct fields {
    struct field *items; /* for the caller to free */
    size_t count;
};

/* Where a field is in its record. FIELD_OF and STATISTIC_OF make one from a member's name, and do
 * not compile unless the struct has such a member, of a type that they can show. */
struct field_position {
    size_t offset;
    int statistic;
};

// clang-format off
#define FIELD_OF(type, member) \
    {offsetof(type, member), _Generic(((type *)0)->member, int64_t: STATISTIC_NONE, \
                                      double: STATISTIC_NONE, const char *: STATISTIC_NONE)}
#define STATISTIC_OF(type, member, statistic) \
    {offsetof(type, member), _Generic(((type *)0)->member, struct histogram: STATISTIC_##statistic)}
// clang-format on

/* Series are left out. */
struct fields fields_of(record_type type);
/* The field has no name. */
struct field field_at(record_type type, struct field_position position);

/* NaN if it is null or no number. */
double field_number(const struct field *field, const void *record);
bool field_is_null(const struct field *field, const void *record);
bool field_is_text(const struct field *field);

/* Append every digit, or what a person would read. Both append nothing for a null. */
void field_append_exact(const struct field *field, const void *record, struct buffer *out);
void field_append_human(const struct field *field, const void *record, struct buffer *out);
/* Local time; for a log without a date, what its own clock said. */
void time_append_human(int64_t time_us, struct buffer *out);
