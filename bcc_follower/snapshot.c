#include "bcc_follower/snapshot.h"

#include <stdlib.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"
#include "lib/util/gzip.h"

enum {
    MAX_JSON_BYTES = 1 << 30
};

struct snapshot_reader {
    struct table *processes;
    int rank;
    char *node;
};

void snapshot_encode(struct profile *profile, size_t capacity, struct buffer *out)
{
    struct buffer json = {0};

    table_trim(&profile->processes, capacity);
    buffer_puts(&json, "[");
    TABLE_FOR_EACH (struct process_row, process, &profile->processes) {
        struct json_object *row = record_to_json(net_counters_columns, &process->counters.net);

        if (known(process->pid))
            json_object_object_add(row, "pid", json_object_new_int64(process->pid));
        json_object_object_add(row, "comm",
                               json_from_text(process->row.other ? "(other)" : process->comm));
        buffer_puts(&json, json.length > 1 ? "," : "");
        json_append(&json, row);
    }
    buffer_puts(&json, "]");
    gzip_compress(json.data, json.length, out);
    buffer_free(&json);
}

static int read_row(const char *name, struct json_slice text, void *context, struct error *error)
{
    const struct snapshot_reader *reader = context;
    struct json_object *object;

    (void)name;
    if (json_parse(text, &object, error) < 0)
        return -1;
    struct process_row *row = table_new_row(reader->processes);
    int status = record_from_json(process_row_columns, row, object, error);
    row->rank = reader->rank;
    row->node = xstrdup(reader->node);
    table_insert(reader->processes, row);
    json_object_put(object);
    return status;
}

int snapshot_decode(const struct buffer *snapshot, int rank, struct profile *profile,
                    struct error *error)
{
    /* Host names would not keep apart two ranks on one node. */
    struct snapshot_reader reader = {&profile->processes, rank, xasprintf("rank%d", rank)};
    struct buffer json = {0};
    int status = gzip_inflate(snapshot->data, snapshot->length, MAX_JSON_BYTES, &json, error);

    if (status == 0)
        status =
            json_walk_array((struct json_slice){json.data, json.length}, read_row, &reader, error);
    buffer_free(&json);
    free(reader.node);
    return status;
}
