/* Profiles as JSON. Readers pass over fields that they do not know and take a missing field
 * as null, so a new column needs no new schema version. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/json.h"

enum {
    PROFILE_MAX_JSON_BYTES = 8000000,
    PART_MAX_JSON_BYTES = 2000000,
};

/* Finishes the profile and appends it with every field present, a row on each line. If it would
 * pass its size limit, its largest tables are folded further. */
void profile_write_json(struct profile *profile, struct buffer *out);
/* The same for a node's part, within a part's bounds and with nulls left out. */
void profile_write_part(struct profile *profile, struct buffer *out);

/* Reads a profile or a part. An error names the field, as in "files: row 3: reads: ...". */
struct profile *profile_read_json(const char *data, size_t length, struct error *error);
/* The same for the next value of a larger document. */
struct profile *profile_scan_json(struct json_scanner *scanner, struct error *error);

/* Appends a record without its nulls and histograms. */
void record_write_scalars(record_type type, const void *record, struct buffer *out);

/* Any record, or one column of it, as a json-c value with every field present. */
struct json_object *record_to_json(record_type type, const void *record);
struct json_object *column_to_json(const struct column *column, const void *record);
/* Sets the columns that the object has; others keep their values. */
int record_from_json(record_type type, void *record, struct json_object *object,
                     struct error *error);
int column_from_json(const struct column *column, void *record, struct json_object *value,
                     struct error *error);

/* Appends the JSON Schema that both profiles and parts satisfy. */
void profile_write_schema(struct buffer *out);
