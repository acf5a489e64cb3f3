/* libdcprof: read, build, merge and write dcprof profiles.
 *
 *     cc program.c $(pkg-config --cflags --libs dcprof)
 *
 * Tables and fields are named as in the JSON, which `dcprof schema` describes. A dot reaches into
 * an object: "time.mpi_s" in a row of ranks, "job.name" or "totals.connects" in the summary.
 *
 * A call that fails returns NULL or -1, and dcprof_error says why. Running out of memory aborts.
 * Threads may work on different profiles at once. */
#ifndef DCPROF_H
#define DCPROF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct dcprof_profile dcprof_profile;

/* A row, or the summary. Its members are private. A row of a table lasts until the next call that
 * is given its profile to change: add, merge, finish or write. */
typedef struct {
    const void *table;
    void *data;
} dcprof_record;

const char *dcprof_version(void);
/* Why this thread's last failed call failed. */
const char *dcprof_error(void);

dcprof_profile *dcprof_create(void);
/* A saved profile, or any file that `dcprof import` reads. The result is finished. */
dcprof_profile *dcprof_read_file(const char *path);
dcprof_profile *dcprof_read_json(const char *json, size_t length);
void dcprof_destroy(dcprof_profile *profile);

/* Adds `from` to `into`, and destroys it. The order does not change the totals. */
void dcprof_merge(dcprof_profile *into, dcprof_profile *from);
/* Orders the tables and works out links, rates and findings. Call it between changing a profile
 * and reading or writing it. */
void dcprof_finish(dcprof_profile *profile);
int dcprof_write_json(dcprof_profile *profile, FILE *out);
int dcprof_write_html(dcprof_profile *profile, FILE *out);

/* Everything that is not a table: state, job, quality and totals. */
dcprof_record dcprof_summary(dcprof_profile *profile);
/* These return 1 with a row, or 0 when there are no more. */
int dcprof_first_row(dcprof_profile *profile, const char *table, dcprof_record *row);
int dcprof_next_row(dcprof_record *row);

/* A row with every field null. Set its key fields and any others, then add it: it merges into the
 * row with the same key, if there is one. Totals are the caller's to set, in the summary. */
int dcprof_new_row(dcprof_profile *profile, const char *table, dcprof_record *row);
void dcprof_add_row(dcprof_profile *profile, dcprof_record row);
void dcprof_discard_row(dcprof_record row);

/* These return 1 with a value, or 0 if it was not measured. Numbers are in the JSON's units. Rows
 * also have "other" and "lower_bound", and histograms "count", "sum", "min" and "max". */
int dcprof_get_int(dcprof_record record, const char *field, int64_t *value);
int dcprof_get_real(dcprof_record record, const char *field, double *value);
int dcprof_get_text(dcprof_record record, const char *field, const char **value);

/* Not for the key fields of a row that has been added. */
int dcprof_set_int(dcprof_record record, const char *field, int64_t value);
int dcprof_set_real(dcprof_record record, const char *field, double value);
/* For a list, such as "quality.layers", this adds to it. */
int dcprof_set_text(dcprof_record record, const char *field, const char *value);
/* Adds a value to a histogram. */
int dcprof_observe(dcprof_record record, const char *field, int64_t value);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
