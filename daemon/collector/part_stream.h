/* The stream of parts to the reporter (lib/wire/part_frame.h). It never blocks: while the reporter
 * is not reading, frames wait here, and a step's newer part replaces its older pulse or checkpoint.
 */
#pragma once

#include "daemon/collector/layer.h"
#include "lib/wire/part_frame.h"

/* `on_change` is called when the stream has emptied or broken. */
struct part_stream *part_stream_create(struct event_base *loop, int fd,
                                       void (*on_change)(void *context), void *context);
void part_stream_destroy(struct part_stream *stream);

/* Destroys the part. */
void part_stream_send(struct part_stream *stream, const struct step *step,
                      enum part_frame_type type, uint32_t round, struct profile *part);

bool part_stream_is_empty(const struct part_stream *stream);
bool part_stream_is_broken(const struct part_stream *stream);
/* So much waits that no further step should be taken on. */
bool part_stream_is_full(const struct part_stream *stream);
