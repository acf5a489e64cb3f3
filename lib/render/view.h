/* Some columns of one of a profile's tables, for a person to read. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/field.h"
#include "lib/render/grid.h"

struct view_column {
    const char *heading; /* NULL after the last column */
    struct field_position position;
};

struct view {
    int table; /* an index of profile.tables */
    const char *title;
    bool (*wanted)(const void *row); /* NULL for every row */
    const struct view_column *(*columns)(void);
};

/* Defines `struct view name`, of the table profile.TABLE:
 *
 *     DEFINE_VIEW(slow_calls, syscalls, "Slow calls", is_slow,
 *         {"call", FIELD(name)}, {"longest", STATISTIC(stats.latency_ns, MAX)});
 *
 * List the most needed columns first: a narrow terminal drops them from the right. They are inside
 * a function so that `self` can name the table's row type, against which the compiler checks each
 * member. */
#define DEFINE_VIEW(name, table, title, wanted, ...)                                      \
    static const struct view_column *name##_columns(void)                                 \
    {                                                                                     \
        typedef typeof(*profile_##table(NULL, NULL)) self;                                \
        static const struct view_column columns[] = {__VA_ARGS__, {0}};                   \
        _Static_assert(sizeof columns <= GRID_MAX_COLUMNS * sizeof *columns, "too wide"); \
        return columns;                                                                   \
    }                                                                                     \
    static const struct view name = {PROFILE_TABLE_##table, title, wanted, name##_columns}
#define FIELD(member) FIELD_OF(self, member)
#define STATISTIC(member, statistic) STATISTIC_OF(self, member, statistic)

/* Every row, under the title, with notes on whatever is missing. Nothing without rows. */
void view_write(const struct view *view, const struct profile *profile, struct terminal *terminal);
/* The first few rows, after a label; the columns that do not fit are just left out. */
void view_write_top(const struct view *view, const struct profile *profile, size_t rows,
                    const char *label, int indent, struct terminal *terminal);
