#include "lib/render/grid.h"

#include <stdlib.h>
#include <sys/param.h>

#include "lib/util/alloc.h"

enum {
    GAP = 2,
    READABLE_TEXT = 24, /* text is cut down to this before any column is given up */
};

void grid_add(struct grid *grid, const char *text)
{
    if ((grid->count & (grid->count - 1)) == 0)
        grid->cells = xreallocarray(grid->cells, 2 * grid->count + 1, sizeof *grid->cells);
    grid->cells[grid->count++] = xstrdup(text);
}

static int least_width(const struct grid *grid, const int *widths, int column)
{
    return grid->is_text[column] ? MIN(widths[column], READABLE_TEXT) : widths[column];
}

static void hide_optional(struct grid *grid, const int *widths, int room)
{
    int needed = -GAP;

    for (int column = 0; column < grid->columns; column++)
        needed += grid->hidden[column] ? 0 : least_width(grid, widths, column) + GAP;
    for (int column = grid->columns - 1; column >= 0 && needed > room; column--) {
        if (grid->optional[column] && !grid->hidden[column]) {
            grid->hidden[column] = true;
            needed -= least_width(grid, widths, column) + GAP;
        }
    }
}

/* Gives each column that fits its least width, then shares what is left among the text. */
static int fit(struct grid *grid, int *widths, int room)
{
    int wanted[GRID_MAX_COLUMNS] = {0};
    int dropped = 0;
    bool first = true;

    hide_optional(grid, widths, room);
    room += GAP;
    for (int column = 0; column < grid->columns; column++) {
        int least = least_width(grid, widths, column);

        if (grid->hidden[column])
            continue;
        if (!first && (dropped || least + GAP > room)) {
            grid->hidden[column] = true;
            dropped++;
            continue;
        }
        wanted[column] = widths[column];
        widths[column] = MIN(least, room - GAP);
        room -= widths[column] + GAP;
        first = false;
    }
    for (int column = 0; column < grid->columns; column++) {
        int more = MAX(0, MIN(room, wanted[column] - widths[column]));

        widths[column] += more;
        room -= more;
    }
    return dropped;
}

int grid_finish(struct grid *grid, struct terminal *terminal, const char *label, int indent)
{
    size_t columns = (size_t)grid->columns;
    int widths[GRID_MAX_COLUMNS] = {0};

    for (size_t i = 0; i < grid->count; i++)
        widths[i % columns] =
            MAX(widths[i % columns], terminal_text_width(terminal, grid->cells[i]));

    int dropped = fit(grid, widths, terminal->width - indent);
    for (size_t i = 0; i < grid->count; i += columns) {
        int gap = 0;

        terminal_put_cell(terminal, STYLE_STRONG, i == 0 ? label : "", indent, false);
        for (size_t column = 0; column < columns; column++) {
            if (!grid->hidden[column]) {
                terminal_pad(terminal, gap);
                terminal_put_cell(terminal, i == 0 ? STYLE_FAINT : STYLE_PLAIN,
                                  grid->cells[i + column], widths[column], !grid->is_text[column]);
                gap = GAP;
            }
            free(grid->cells[i + column]);
        }
        terminal_end_line(terminal);
    }
    free(grid->cells);
    return dropped;
}
