/* Cells laid out in columns that fit the terminal. */
#pragma once

#include "lib/render/terminal.h"

enum {
    GRID_MAX_COLUMNS = 32
};

/* The first row is the heading. Start with `{.columns = N}`. */
struct grid {
    int columns;
    bool is_text[GRID_MAX_COLUMNS];  /* left-aligned, and shortened if need be; numbers never are */
    bool optional[GRID_MAX_COLUMNS]; /* given up, from the right, before any other column */
    bool hidden[GRID_MAX_COLUMNS];
    char **cells;
    size_t count;
};

/* Adds the next cell, row by row. */
void grid_add(struct grid *grid, const char *text);
/* Writes and frees the grid, the label before its heading. Columns that do not fit are left out,
 * from the right; returns how many. */
int grid_finish(struct grid *grid, struct terminal *terminal, const char *label, int indent);
