/* Turns the nodes' cumulative pulses into readings: one for each, or one for each round. */
#pragma once

#include "cli/watch/display.h"
#include "lib/config/config.h"
#include "lib/util/buffer.h"

enum {
    MAX_SEPARATE_NODES = 16
};

struct watcher {
    struct display display;
    enum {
        SUMMARISE_IF_LARGE,
        SUMMARISE_ALWAYS,
        SUMMARISE_NEVER
    } summarise;
    int64_t max_lines; /* NONE for no end */
    bool batch_ended;  /* the batch script has ended, and so has the job */
    struct watched_step *steps;
    struct words missing_layers; /* already warned of */
    struct words uncounted_io;   /* likewise */

    const struct findings_config *findings;
    bool sees_whole_job; /* rather than one step or node */
    bool has_caught_up;  /* every running step has sent a pulse */
    int64_t start_us;    /* of the earliest step; 0 before any */
    struct buffer stall; /* empty unless the job has stalled */
    const char *stall_advice;
    int64_t next_stall_check_us;
};

/* Takes over what the pulse owns. */
void watcher_add(struct watcher *watcher, struct pulse *pulse);
/* Shows the rounds that are still open. */
void watcher_flush(struct watcher *watcher);
bool watcher_is_full(const struct watcher *watcher);
void watcher_clear(struct watcher *watcher);
