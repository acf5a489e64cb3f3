/* Every part that this node has yet to deliver, by run. Pulses and other nodes' parts stay in
 * memory; the rest go to the spool, or stay in memory when it fails. Both have a limit, and each
 * part that is dropped is logged.
 *
 * A run's lost part is held back for as long as a final part exists or may come, so that a run
 * whose final part is dropped on the way ends as partial instead of running for ever. */
#pragma once

#include "daemon/reporter/packed_part.h"

enum {
    OUTBOX_BATCH_BYTES = 4 << 20
};

enum delivery_route {
    ROUTE_DIRECT,  /* this node uploads its own parts */
    ROUTE_FORMING, /* parts wait for the group to form, or to fail */
    ROUTE_LEADER,  /* this node uploads the group's parts */
    ROUTE_MEMBER,  /* parts go to the group's first node */
};

/* One run of a step, for as long as this node has anything to do for it. */
struct outbox_run {
    struct outbox_run *prev, *next;
    struct part_source source;
    struct packed_part *parts; /* oldest first */
    bool collecting;           /* its collector may send more */
    bool one_at_a_time;        /* to find which part the server refuses */
    uint64_t age;              /* lower is older */
    enum delivery_route route;
    struct group *group; /* keeps the run alive */
};

struct outbox {
    struct outbox_run *runs;
    const char *spool_dir; /* NULL for none */
    size_t spool_limit, memory_limit;
    size_t spool_bytes, memory_bytes;
    uint64_t runs_created;
};

/* Adds the parts that are in the spool. */
void outbox_load(struct outbox *outbox);
/* Leaves the spool as it is. */
void outbox_free(struct outbox *outbox);

struct outbox_run *outbox_find(const struct outbox *outbox, const struct run_key *key);
/* Finds or creates. */
struct outbox_run *outbox_get_run(struct outbox *outbox, const struct part_source *source);
void outbox_remove_run_if_done(struct outbox *outbox, struct outbox_run *run);

/* Takes the part, and discards those that it supersedes. */
void outbox_add(struct outbox *outbox, struct outbox_run *run, struct packed_part *part);
bool outbox_is_waiting(const struct outbox_run *run, const struct packed_part *part);
bool outbox_has_batch_in_flight(const struct outbox_run *run);
void outbox_remove_members_parts(struct outbox *outbox, struct outbox_run *run);

/* Marks the oldest waiting parts, up to about `limit` bytes of JSON, as in flight, and returns
 * copies of them, or NULL. One of the three calls that follow must say what became of this batch.
 */
struct packed_part *outbox_begin_batch(struct outbox *outbox, struct outbox_run *run, size_t limit);
void outbox_batch_stored(struct outbox *outbox, struct outbox_run *run);
void outbox_batch_failed(struct outbox_run *run);
/* A part is dropped only if it was alone in the batch. Otherwise each is sent again by itself. */
void outbox_batch_refused(struct outbox *outbox, struct outbox_run *run, const char *reason);
