/* The JSON Schema, from the same descriptions as everything else. It allows unknown fields. */
#include <string.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"

#define COUNT "{'type':'integer','minimum':0}"
#define COUNT_OR_NULL "{'type':['integer','null'],'minimum':0}"
#define SECONDS_OR_NULL "{'type':['number','null'],'minimum':0}"
#define TEXT_OR_NULL "{'type':['string','null']}"

static const char document[] =
    "{'$schema':'https://json-schema.org/draft/2020-12/schema','title':'dcprof profile',"
    "'description':'A profile, or the part of one node. Null means not measured.',"
    "'type':'object','required':['schema'],'$defs':{"
    "'histogram':{'type':['object','null'],'required':['count','sum','bins'],"
    "'description':'Bin i counts the values that are i bits long. In sizes, the bins end at "
    "100 B, 1, 10 and 100 KiB, 1, 4, 10 and 100 MiB, and 1 GiB. Empty last bins are left out.',"
    "'properties':{'count':" COUNT ",'sum':{'type':'number','minimum':0},'min':" COUNT_OR_NULL
    ",'max':" COUNT_OR_NULL ",'bins':{'type':'array','items':" COUNT "},'p50':" COUNT_OR_NULL
    ",'p90':" COUNT_OR_NULL ",'p99':" COUNT_OR_NULL "}},"
    "'series':{'type':['object','null'],'required':['start','width_s','values'],"
    "'description':'Value i is the amount in the width_s seconds from start + i * width_s.',"
    "'properties':{'start':" COUNT ",'width_s':" COUNT ",'values':{'type':'array','items':" COUNT
    "}}}}}";

static const char row_flags[] =
    "{'other':{'type':'boolean','description':'The sum of the rows that were folded.'},"
    "'folded_rows':{'type':'integer','description':'How many were.'},"
    "'lower_bound':{'type':'boolean','description':'The true figures may be higher.'}}";

static const char *const type_schemas[] = {
    [COLUMN_INT] = COUNT_OR_NULL,
    [COLUMN_BOOL] = "{'type':['boolean','null']}",
    [COLUMN_RANK] = COUNT_OR_NULL,
    [COLUMN_SECONDS] = SECONDS_OR_NULL,
    [COLUMN_TIME] = SECONDS_OR_NULL,
    [COLUMN_REAL] = "{'type':['number','null']}",
    [COLUMN_TEXT] = TEXT_OR_NULL,
    [COLUMN_NODE] = TEXT_OR_NULL,
    [COLUMN_CHOICE] = "{'enum':[null]}",
    [COLUMN_WORDS] = "{'type':'array','items':{'type':'string'}}",
    [COLUMN_HISTOGRAM] = "{'$ref':'#/$defs/histogram'}",
    [COLUMN_SIZES] = "{'$ref':'#/$defs/histogram'}",
    [COLUMN_SERIES] = "{'$ref':'#/$defs/series'}",
    [COLUMN_NESTED] = "{'type':'object'}",
    [COLUMN_OPTIONAL] = "{'type':['object','null']}",
    [COLUMN_LARGEST] = "{'type':['object','null']}",
    [COLUMN_EARLIEST] = "{'type':['object','null']}",
};

static const char *const merge_names[] = {
    [MERGE_KEY] = "key",           [MERGE_SUM] = "sum",   [MERGE_MIN] = "min",
    [MERGE_MAX] = "max",           [MERGE_SAME] = "same", [MERGE_DERIVED] = "derived",
    [MERGE_DISTINCT] = "distinct",
};

/* json-c's lenient mode reads the single quotes that keep the text above legible. */
static struct json_object *literal(const char *text)
{
    return allocated(json_tokener_parse(text));
}

static void add_text(struct json_object *object, const char *name, const char *text)
{
    if (*text)
        json_object_object_add(object, name, json_object_new_string(text));
}

static void add_choices(struct json_object *list, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, "|");

        json_object_array_add(list, json_object_new_string_len(words, (int)length));
        words += length + (words[length] == '|');
    }
}

static struct json_object *add_properties(struct json_object *properties, record_type type);

static struct json_object *describe_column(const struct column *column)
{
    struct json_object *schema = literal(type_schemas[column->type]);

    add_text(schema, "description", column->description);
    if (column->type == COLUMN_CHOICE)
        add_choices(json_object_object_get(schema, "enum"), column->unit);
    else
        add_text(schema, "x-unit", column->unit);
    if (column->record)
        json_object_object_add(schema, "properties", add_properties(literal("{}"), column->record));
    else
        add_text(schema, "x-merge", merge_names[column->merge]);
    return schema;
}

static struct json_object *add_properties(struct json_object *properties, record_type type)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->type == COLUMN_INLINE)
            add_properties(properties, column->record);
        else
            json_object_object_add(properties, column->name, describe_column(column));
    }
    return properties;
}

static struct json_object *describe_table(const struct table_spec *spec)
{
    struct json_object *schema = literal("{'type':'array','items':{'type':'object'}}");

    add_text(schema, "description", spec->description);
    json_object_object_add(schema, "x-limit", json_object_new_uint64(spec->limit));
    json_object_object_add(json_object_object_get(schema, "items"), "properties",
                           add_properties(literal(row_flags), spec->columns));
    return schema;
}

void profile_write_schema(struct buffer *out)
{
    struct json_object *schema = literal(document);
    struct json_object *properties = add_properties(literal("{}"), profile_columns);

#define ADD_TABLE(name, row_type) \
    json_object_object_add(properties, #name, describe_table(&name##_spec));
    PROFILE_TABLES(ADD_TABLE)
    json_object_object_add(schema, "properties", properties);
    json_append(out, schema);
    buffer_puts(out, "\n");
}
