/* Every part that this node has yet to deliver, by run. Pulses and other nodes' parts stay in
 * memory; the rest go to the spool, or stay in memory when it fails. Both have a limit, and each
 * part that is dropped is logged.
 *
 * A run's lost part is held back for as long as a final part exists or may come, so that a run
 * whose final part is dropped on the way ends as partial instead of running for ever. */
#pragma once

#include "daemon/reporter/part.h"

enum route {
    ROUTE_DIRECT,  /* this node uploads its own parts */
    ROUTE_FORMING, /* parts wait for the group to form, or to fail */
    ROUTE_LEADER,  /* this node uploads the group's parts */
    ROUTE_MEMBER,  /* parts go to the group's first node */
};

struct run {
    struct run *prev, *next;
    struct part_source source;
    struct part *parts; /* oldest first */
    bool collecting;    /* its collector may send more */
    bool one_at_a_time; /* to find which part the server refuses */
    uint64_t age;       /* lower is older */
    enum route route;
    struct group *group; /* keeps the run alive */
};

struct outbox {
    struct run *runs;
    const char *spool_dir; /* NULL for none */
    size_t spool_limit, memory_limit;
    size_t spool_bytes, memory_bytes;
    uint64_t runs_created;
};

/* Takes up what is in the spool. */
void outbox_load(struct outbox *outbox);
/* Leaves the spool as it is. */
void outbox_free(struct outbox *outbox);

struct run *outbox_find(const struct outbox *outbox, const struct run_key *key);
/* Finds or creates. */
struct run *outbox_run(struct outbox *outbox, const struct part_source *source);
void outbox_remove_run_if_done(struct outbox *outbox, struct run *run);

/* Takes the part, and discards those that it makes needless. */
void outbox_add(struct outbox *outbox, struct run *run, struct part *part);
bool outbox_is_waiting(const struct run *run, const struct part *part);
bool outbox_has_flight(const struct run *run);
void outbox_remove_members_parts(struct outbox *outbox, struct run *run);

/* A flight is the oldest waiting parts, up to about `limit` bytes of JSON, in one attempt. Returns
 * copies of them, or NULL. It ends with one of the three calls that follow. */
struct part *outbox_begin_flight(struct outbox *outbox, struct run *run, size_t limit);
void outbox_flight_stored(struct outbox *outbox, struct run *run);
void outbox_flight_failed(struct run *run);
/* Only a part that was refused by itself is dropped. */
void outbox_flight_refused(struct outbox *outbox, struct run *run, const char *reason);
