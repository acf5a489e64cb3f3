/* Spreads a capture's segments over threads, as libtrace does: the reader's hash sends both
 * directions of a connection to one thread, in batches; threads keep private state; and their
 * results are combined at the end.
 *
 * The hash picks one of a fixed number of trackers, which the threads share out among themselves.
 * So each tracker sees the same segments, and the result is the same, for any number of threads. */
#pragma once

#include "lib/import/capture/tracker.h"

/* `threads` counts the caller's, which reads: with 1, it does everything. */
struct pipeline *pipeline_create(int threads, const char *node, int64_t rank);
void pipeline_add(struct pipeline *pipeline, const struct segment *segment);
/* Destroys the pipeline. */
struct profile *pipeline_finish(struct pipeline *pipeline);
