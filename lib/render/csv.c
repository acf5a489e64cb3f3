#include "lib/render/csv.h"

#include <string.h>

#include "lib/render/field.h"
#include "lib/util/text.h"

void csv_list_tables(struct words *names)
{
#define ADD_NAME(name, row_type) words_add(names, #name);
    PROFILE_TABLES(ADD_NAME)
    words_add(names, "job");
    words_add(names, "quality");
    words_add(names, "totals");
}

/* A spreadsheet runs a cell that starts like a formula, even a quoted one; an apostrophe stops it.
 * Control characters are escaped, so a row is always one line. */
static void append_text(struct buffer *out, const char *text)
{
    struct buffer safe = {0};
    const char *start = text + strspn(text, " ");

    buffer_puts(&safe, *start && strchr("=+-@'", *start) ? "'" : "");
    text_append_printable(&safe, text, false);

    bool quoted = strpbrk(safe.data, ",;\" ") != NULL;
    buffer_puts(out, quoted ? "\"" : "");
    for (const char *next = safe.data; *next; next++)
        buffer_append(out, *next == '"' ? "\"\"" : next, *next == '"' ? 2 : 1);
    buffer_puts(out, quoted ? "\"" : "");
    buffer_free(&safe);
}

static void append_names(const struct fields *fields, const char *more, struct buffer *out)
{
    for (size_t i = 0; i < fields->count; i++)
        buffer_printf(out, "%s%s", i ? "," : "", fields->items[i].name);
    buffer_printf(out, "%s\r\n", more);
}

static void append_values(const struct fields *fields, const void *record, struct buffer *out)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        struct buffer text = {0};

        buffer_puts(out, i ? "," : "");
        field_append_exact(field, record, field_is_text(field) ? &text : out);
        if (text.length)
            append_text(out, text.data);
        buffer_free(&text);
    }
}

static void append_rows(const struct table *table, const struct fields *fields, struct buffer *out)
{
    append_names(fields, ",other,lower_bound", out);
    TABLE_FOR_EACH (const struct row, row, table) {
        append_values(fields, row, out);
        buffer_printf(out, ",%s,%s\r\n", row->other ? "true" : "false",
                      row->lower_bound ? "true" : "false");
    }
}

/* A line for each slot, which is what pivot tables and plotting libraries want. */
static void append_series(const struct table *table, const struct fields *fields,
                          struct buffer *out)
{
    append_names(fields, ",start,width_s,value", out);
    TABLE_FOR_EACH (const struct series_row, row, table) {
        const struct series *series = &row->slots;

        for (int64_t i = 0; i < series->length; i++) {
            append_values(fields, row, out);
            buffer_printf(out, ",%lld,%lld,", (long long)series->start_s + i * series->width_s,
                          (long long)series->width_s);
            if (known(series->values[i]))
                buffer_printf(out, "%lld", (long long)series->values[i]);
            buffer_puts(out, "\r\n");
        }
    }
}

void render_csv(const struct profile *profile, const char *name, struct buffer *out)
{
    const struct table *table = profile_table(profile, name);
    void *holder = (void *)profile;
    const struct column *column = table ? NULL : column_find(profile_columns, name, &holder);
    struct fields fields = fields_of(table ? table->spec->columns : column->record);

    if (table == &profile->series) {
        append_series(table, &fields, out);
    } else if (table) {
        append_rows(table, &fields, out);
    } else {
        append_names(&fields, "", out);
        append_values(&fields, column_value(column, holder), out);
        buffer_puts(out, "\r\n");
    }
    free(fields.items);
}
