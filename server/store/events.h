/* The latest pulses of each job, numbered so that a viewer can resume without a gap or a repeat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "server/store/store.h"

enum {
    EVENTS_PER_READ = 128
};

#define EVENTS_PER_JOB INT64_C(10000000000)

/* A job's events count from 1, and their IDs are a range of the job's own. */
static inline int64_t event_id(int64_t job, int64_t number)
{
    return job * EVENTS_PER_JOB + number;
}

struct event_cursor {
    int64_t job;
    int64_t step;     /* NONE for all */
    const char *node; /* NULL for all */
    int64_t after;    /* the last ID passed; NONE to begin with each node's newest event */
    int64_t catch_up; /* up to this ID, events that are not their node's newest are passed over */
    /* Set by each read: */
    int64_t missed;    /* events that were dropped before they could be read */
    const char *state; /* of the step or job once all its events are read and it has ended */
};

typedef void (*event_visitor)(int64_t id, const char *data, void *context);

/* Visits up to EVENTS_PER_READ events, and returns how many, or -1. */
int store_read_events(struct store *store, struct event_cursor *cursor, event_visitor visit,
                      void *context, struct error *error);
