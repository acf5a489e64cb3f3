/* The one model: every source fills a profile, and every output reads one.
 *
 *     create -> fill, or read JSON -> merge ... -> finish -> read, or write JSON
 *
 * Its columns and tables are described in tables/, in the notation of column.h. A profile is not
 * safe to share between threads while one of them changes it. */
#pragma once

#include "lib/profile/groups.h"
#include "lib/profile/progress.h"
#include "lib/profile/tables/capture.h"
#include "lib/profile/tables/findings.h"
#include "lib/profile/tables/job.h"
#include "lib/profile/tables/process.h"

enum {
    PROFILE_SCHEMA = 1
};

// clang-format off
#define PROFILE_COLUMNS(X) \
    X(INT, schema, MAX, "", "The format's version, 1. New fields do not change it.") \
    X(CHOICE, state, MAX, PROFILE_STATES, "partial: it has ended, but a node's figures are missing.") \
    X(OPTIONAL, part, part, "", "Only in one node's part of a step.") \
    X(NESTED, job, job, "", "What ran.") \
    X(NESTED, quality, quality, "", "How far the figures can be trusted.") \
    X(NESTED, totals, totals, "", "Sums over the whole job.") \
    X(OPTIONAL, progress, job_progress, "", "When it last did any work, and its waits since.") \
    X(NESTED, groups, groups, "", "How ranks and nodes are grouped in a large job.")

/* X(name, row type). Each has a `struct table_spec name_spec` in the C file beside its header. */
#define PROFILE_TABLES(X) \
    FINDING_TABLES(X) \
    JOB_TABLES(X) \
    PROCESS_TABLES(X) \
    NET_TABLES(X) \
    IO_TABLES(X) \
    SYSCALL_TABLES(X) \
    TIME_TABLES(X) \
    NODE_TABLES(X) \
    CAPTURE_TABLES(X)
// clang-format on

#define AS_TABLE_INDEX(name, row_type) PROFILE_TABLE_##name,
enum {
    PROFILE_TABLES(AS_TABLE_INDEX) PROFILE_TABLE_COUNT
};

#define AS_TABLE_MEMBER(name, row_type) struct table name;
struct profile {
    PROFILE_COLUMNS(AS_MEMBER)
    union {
        struct {
            PROFILE_TABLES(AS_TABLE_MEMBER)
        };
        struct table tables[PROFILE_TABLE_COUNT];
    };
};

const struct column *profile_columns(void);

/* table_row with types, for each table: profile_files(profile, &(struct file_row){.path = p}). */
#define AS_TABLE_ACCESS(name, row_type)                                       \
    extern const struct table_spec name##_spec;                               \
    static inline struct row_type *profile_##name(struct profile *profile,    \
                                                  const struct row_type *key) \
    {                                                                         \
        return table_row(&profile->name, key);                                \
    }
PROFILE_TABLES(AS_TABLE_ACCESS)

/* Every column null, every table empty. */
struct profile *profile_create(void);
struct profile *profile_copy(const struct profile *profile);
/* Accepts NULL. */
void profile_destroy(struct profile *profile);

/* Adds `from` to `into` and destroys it. Threads, nodes and files all combine this way, in any
 * order and grouping, in bounded memory. */
void profile_merge(struct profile *into, struct profile *from);
/* The same for a finished step of a job, whose own facts go into `steps` rather than add up. Add
 * steps in the order they began. */
void profile_add_step(struct profile *job, struct profile *step);

/* Pairs connection ends, bounds and orders the tables, and works out what is derived. Call it after
 * the last change and before reading. The profile can still be merged, and finished again. */
void profile_finish(struct profile *profile);
/* The same within a part's smaller bounds, and without the derived tables. */
void profile_finish_part(struct profile *profile);

/* The table with that name in JSON, or NULL. */
struct table *profile_table(const struct profile *profile, const char *name);
/* From the start to the end, or to the latest moment covered, less any suspension; NONE if there
 * are no times. */
int64_t profile_duration_us(const struct profile *profile);
/* Whether any node and step measured the layer: "net", "time", "node", "io" or "syscalls". */
bool profile_has_layer(const struct profile *profile, const char *layer);

/* A metric's series for the whole job, a node, a rank or a mount; added if it is new. */
struct series *profile_job_series(struct profile *profile, const char *metric);
struct series *profile_node_series(struct profile *profile, const char *node, const char *metric);
struct series *profile_rank_series(struct profile *profile, const char *launch, int64_t rank,
                                   const char *metric);
struct series *profile_mount_series(struct profile *profile, const char *mount, const char *metric);
