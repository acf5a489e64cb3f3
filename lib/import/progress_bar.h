/* A line on the terminal that says how far a long import has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_bar {
    bool wanted;
    bool showing;
    int64_t total_bytes; /* NONE if a pipe hides it */
    int64_t done_bytes;
    int64_t next_us;
};

void progress_bar_start(struct progress_bar *progress, bool wanted, int64_t total_bytes);
void progress_bar_advance(struct progress_bar *progress, int64_t bytes);
/* Wipes the line, before anything else is printed. */
void progress_bar_hide(struct progress_bar *progress);
