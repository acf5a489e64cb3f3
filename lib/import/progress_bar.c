#include "lib/import/progress_bar.h"

#include <stdio.h>
#include <sys/param.h>

#include "lib/util/clock.h"

enum {
    REDRAW_US = 250000
};

void progress_bar_start(struct progress_bar *progress, bool wanted, int64_t total_bytes)
{
    *progress = (struct progress_bar){
        .wanted = wanted,
        .total_bytes = total_bytes,
        .next_us = clock_monotonic_us() + REDRAW_US,
    };
}

void progress_bar_advance(struct progress_bar *progress, int64_t bytes)
{
    progress->done_bytes += bytes;
    if (!progress->wanted || clock_monotonic_us() < progress->next_us)
        return;

    double done = (double)progress->done_bytes, total = (double)progress->total_bytes;
    fprintf(stderr, "\rdcprof: read %.0f MB", done / 1e6);
    if (total > 0)
        fprintf(stderr, " of %.0f MB (%.0f%%)", total / 1e6, MIN(100 * done / total, 100));
    fputs("\033[K", stderr);
    progress->showing = true;
    progress->next_us = clock_monotonic_us() + REDRAW_US;
}

void progress_bar_hide(struct progress_bar *progress)
{
    if (progress->showing)
        fputs("\r\033[K", stderr);
    progress->showing = false;
}
