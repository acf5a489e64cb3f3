#include "lib/render/view.h"

#include <limits.h>

#include "lib/render/caveats.h"
#include "lib/util/alloc.h"
#include "lib/util/units.h"

struct layout {
    const struct view *view;
    const struct table *table;
    struct field fields[GRID_MAX_COLUMNS];
    struct grid grid;
    size_t rows;
    bool has_more_rows;
    bool has_bounds;
};

static void add_headings(struct layout *layout)
{
    struct grid *grid = &layout->grid;

    for (const struct view_column *column = layout->view->columns(); column->heading; column++) {
        struct field *field = &layout->fields[grid->columns];

        *field = field_at(layout->table->spec->columns, column->position);
        grid_add(grid, column->heading);
        grid->is_text[grid->columns] = field_is_text(field);
        grid->hidden[grid->columns++] = true; /* until a row has a value for it */
    }
}

static bool is_amount(const struct field *field)
{
    return !field_is_text(field) && field->column->merge == MERGE_SUM;
}

static bool is_total(const struct field *field)
{
    return is_amount(field) &&
           (field->statistic <= STATISTIC_SUM || field->statistic >= STATISTIC_BIN);
}

static void add_row(struct layout *layout, const struct row *row, const struct terminal *terminal)
{
    struct grid *grid = &layout->grid;

    for (int column = 0; column < grid->columns; column++) {
        const struct field *field = &layout->fields[column];
        struct buffer cell = {0};

        if (column == 0 && row->other) {
            buffer_printf(&cell, "(%s others)", units_count((double)row->folded_rows).text);
        } else if (!field_is_null(field, row)) {
            if (row->lower_bound && is_total(field) && field_number(field, row) > 0)
                buffer_puts(&cell, terminal_at_least(terminal));
            field_append_human(field, row, &cell);
        }
        grid->hidden[column] &= cell.length == 0;
        grid_add(grid, cell.length ? cell.data : "-");
        buffer_free(&cell);
    }
    layout->has_bounds |= row->lower_bound;
    layout->rows++;
}

static bool lay_out(struct layout *layout, const struct view *view, const struct profile *profile,
                    size_t limit, const struct terminal *terminal)
{
    *layout = (struct layout){.view = view, .table = &profile->tables[view->table]};
    TABLE_FOR_EACH (const struct row, row, layout->table) {
        if (view->wanted && !view->wanted(row))
            continue;
        if (layout->rows == 0)
            add_headings(layout);
        if (layout->rows < limit)
            add_row(layout, row, terminal);
        else
            layout->has_more_rows = true;
    }
    return layout->rows > 0;
}

/* Names the empty columns that were not measured. Only totals qualify: a percentile is also empty
 * if its histogram was measured but has no values. */
static void list_unmeasured(const struct layout *layout, struct buffer *note)
{
    for (int column = 0; column < layout->grid.columns; column++)
        if (layout->grid.hidden[column] && is_total(&layout->fields[column]))
            buffer_printf(note, "%s%s",
                          note->length ? ", " : "Not measured: ", layout->grid.cells[column]);
    buffer_puts(note, note->length ? ". " : "");
}

/* A title or a heading, with how many of the rows follow (0 for all) and how old they are. */
static char *title_with_notes(const char *title, size_t top, int64_t age_us)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s%s", title, top || age_us ? " (" : "");
    if (top)
        buffer_printf(&text, "top %zu%s", top, age_us ? ", " : "");
    if (age_us)
        buffer_printf(&text, "%s old", units_us((double)age_us).text);
    buffer_puts(&text, top || age_us ? ")" : "");
    return buffer_take(&text);
}

void view_write(const struct view *view, const struct profile *profile, struct terminal *terminal)
{
    struct terminal wide = *terminal;
    struct buffer note = {0};
    struct layout layout;

    if (!lay_out(&layout, view, profile, SIZE_MAX, terminal))
        return;
    wide.width = terminal->width_is_firm ? terminal->width : INT_MAX / 2;
    list_unmeasured(&layout, &note);

    char *title = title_with_notes(view->title, 0, profile_table_age_us(profile, layout.table));
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0, STYLE_STRONG, title);
    free(title);

    int dropped = grid_finish(&layout.grid, &wide, "", 2);
    if (layout.has_bounds)
        buffer_printf(&note, "%s marks a lower bound. ", terminal_at_least(terminal));
    if (table_other(layout.table) && !layout.table->spec->keys_never_recur)
        buffer_puts(&note, "The number of others counts each once for every node and step. ");
    if (dropped)
        buffer_printf(&note, "%d more column%s a wider terminal, a pipe or --csv %s.", dropped,
                      dropped > 1 ? "s need" : " needs", layout.table->spec->name);
    if (note.length)
        terminal_paragraph(terminal, STYLE_PLAIN, "", 2, STYLE_FAINT, note.data);
    terminal_end_line(terminal);
    buffer_free(&note);
}

void view_write_top(const struct view *view, const struct profile *profile, size_t rows,
                    const char *label, int indent, struct terminal *terminal)
{
    struct layout layout;

    if (!lay_out(&layout, view, profile, rows, terminal))
        return;

    char *plain = layout.grid.cells[0];
    layout.grid.cells[0] = title_with_notes(plain, layout.has_more_rows ? rows : 0,
                                            profile_table_age_us(profile, layout.table));
    free(plain);
    grid_finish(&layout.grid, terminal, label, indent);
}
