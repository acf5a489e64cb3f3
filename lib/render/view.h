/* Some columns of one of a profile's tables, for a person to read. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

struct view {
    const char *table;
    const char *title;
    /* "HEADING=FIELD|HEADING=FIELD|...", the most needed first. Fields are named as in field.h. */
    const char *columns;
    bool (*wanted)(const void *row); /* NULL for every row */
};

/* Every row, under the title, with notes on whatever is missing. Nothing without rows. */
void view_write(const struct view *view, const struct profile *profile, struct terminal *terminal);
/* The first few rows, after a label; the columns that do not fit are just left out. */
void view_write_top(const struct view *view, const struct profile *profile, size_t rows,
                    const char *label, int indent, struct terminal *terminal);
