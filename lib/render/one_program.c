#include "lib/render/one_program.h"

#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"

enum {
    COMM_BYTES = 15, /* the kernel cuts a command's name here */
    LISTED_NAMES = 12,
};

static bool is_named(const char *comm, const char *name)
{
    return comm && (strlen(comm) == COMM_BYTES ? strncmp(comm, name, COMM_BYTES) == 0
                                               : strcmp(comm, name) == 0);
}

static void copy_row(struct table *into, const void *row)
{
    table_insert(into, table_copy_row(into, row));
}

static void explain_absence(const struct profile *profile, const char *name, struct error *error)
{
    struct words seen = {0};
    struct buffer names = {0};

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        if (!process->comm || words_contain(&seen, process->comm) || seen.count == LISTED_NAMES)
            continue;
        buffer_printf(&names, "%s%s", seen.count ? ", " : "; the busiest are: ", process->comm);
        words_add(&seen, process->comm);
    }
    error_set(error, "no process is named '%s'%s", name,
              names.length ? names.data : ": this profile names none");
    buffer_free(&names);
    words_clear(&seen);
}

static void note_what_is_omitted(struct profile *part, const struct profile *whole,
                                 const char *name)
{
    char *note = xasprintf(
        "Only processes named %s are counted%s. Findings are the whole job's; "
        "files, links and system calls are not kept by process.",
        name, table_other(&whole->processes) ? ", except any too minor to have a row" : "");

    words_add(&part->quality.blind_spots, note);
    free(note);
}

struct profile *profile_of_program(const struct profile *profile, const char *name,
                                   struct error *error)
{
    struct profile *part = profile_create();

    record_copy(profile_columns, part, profile);
    record_clear(totals_columns, &part->totals);
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        if (!is_named(process->comm, name))
            continue;
        copy_row(&part->processes, process);
        record_merge(counters_columns, &part->totals.counters, &process->counters);
        record_merge(time_split_columns, &part->totals.time, &process->time);
    }
    if (!part->processes.rows) {
        explain_absence(profile, name, error);
        profile_destroy(part);
        return NULL;
    }
    TABLE_FOR_EACH (const struct rank_row, rank, &profile->ranks)
        if (is_named(rank->comm, name))
            copy_row(&part->ranks, rank);
    TABLE_FOR_EACH (const struct connection_row, connection, &profile->connections)
        if (is_named(connection->comm, name))
            copy_row(&part->connections, connection);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings)
        copy_row(&part->findings, finding);
    note_what_is_omitted(part, profile, name);
    return part;
}
