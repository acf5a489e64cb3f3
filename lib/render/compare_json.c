/* A comparison for programs. */
#include "lib/profile/json.h"
#include "lib/render/changes.h"
#include "lib/render/compare.h"
#include "lib/render/library_swaps.h"
#include "lib/util/alloc.h"

static struct json_object *rows_to_json(const struct table *table)
{
    struct json_object *rows = allocated(json_object_new_array());

    TABLE_FOR_EACH (const struct row, row, table)
        json_object_array_add(rows, record_to_json(table->spec->columns, row));
    return rows;
}

static struct json_object *run_to_json(const struct profile *profile)
{
    struct json_object *run = record_to_json(profile_columns, profile);

    json_object_object_add(run, "findings", rows_to_json(&profile->findings));
    return run;
}

void render_comparison_json(const struct profile *a, const struct profile *b, struct buffer *out)
{
    struct json_object *comparison = allocated(json_object_new_object());
    struct table changes = changes_between(a, b), swaps = library_swaps_between(a, b);

    json_object_object_add(comparison, "a", run_to_json(a));
    json_object_object_add(comparison, "b", run_to_json(b));
    json_object_object_add(comparison, "changes", rows_to_json(&changes));
    json_object_object_add(comparison, "changed_libraries", rows_to_json(&swaps));
    json_append(out, comparison);
    buffer_puts(out, "\n");
    table_clear(&changes);
    table_clear(&swaps);
}
