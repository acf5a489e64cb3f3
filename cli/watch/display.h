/* Readings as lines on standard output, each flushed, so that a pipe sees them at once. */
#pragma once

#include "cli/watch/reading.h"

struct display {
    bool json;
    int64_t lines;  /* readings shown so far */
    int name_width; /* of the node column, as last headed */
    int least_importance;
    int64_t headed_at;
    int64_t stall_shown_us; /* 0 unless there is one */
};

void display_reading(struct display *display, const struct reading *reading);
