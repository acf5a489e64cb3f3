#include "bcc_follower/snapshot.h"

#include <stdlib.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"
#include "lib/util/gzip.h"

enum {
    MAX_JSON_BYTES = 1 << 30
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

static int read_row(struct json_slice text, int rank, struct table *processes, struct error *error)
{
    struct json_object *object;

    if (json_parse(text, &object, error) < 0)
        return -1;
    struct process_row *row = table_new_row(processes);
    int status = record_from_json(process_row_columns, row, object, error);
    row->rank = rank;
    /* Host names would not keep apart two ranks on one node. */
    row->node = xasprintf("rank%d", rank);
    table_insert(processes, row);
    json_object_put(object);
    return status;
}

static int read_rows(struct json_slice text, int rank, struct table *processes, struct error *error)
{
    struct json_scanner scanner = json_scan_begin(text);
    int status = json_scan_array(&scanner) ? 0 : error_set(error, "expected a JSON array");

    while (status == 0 && json_scan_element(&scanner)) {
        struct json_slice row = json_scan_skip(&scanner);

        if (!scanner.fault)
            status = read_row(row, rank, processes, error);
    }
    return json_scan_end(&scanner, status, error);
}

int snapshot_decode(const struct buffer *snapshot, int rank, struct profile *profile,
                    struct error *error)
{
    struct buffer json = {0};
    int status = gzip_inflate(snapshot->data, snapshot->length, MAX_JSON_BYTES, &json, error);

    if (status == 0)
        status = read_rows((struct json_slice){json.data, json.length}, rank, &profile->processes,
                           error);
    buffer_free(&json);
    return status;
}
