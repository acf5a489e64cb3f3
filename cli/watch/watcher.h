/* Turns the nodes' cumulative pulses into readings: one for each, or one for each round. */
#pragma once

#include "cli/watch/display.h"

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
    bool batch_ended;  /* the script has, and so the job */
    struct watched_step *steps;
    struct words missing_layers; /* that the user has been told of */
};

/* Takes over what the pulse owns. */
void watcher_add(struct watcher *watcher, struct pulse *pulse);
/* Shows the rounds that are still open. */
void watcher_flush(struct watcher *watcher);
bool watcher_is_full(const struct watcher *watcher);
void watcher_clear(struct watcher *watcher);
