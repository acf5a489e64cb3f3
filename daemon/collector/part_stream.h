/* The stream of parts to the reporter (lib/wire/part_frame.h). It never blocks: while the reporter
 * is not reading, frames wait here, and a step's newer part replaces its older pulse or checkpoint.
 */
#pragma once

#include "daemon/collector/layer.h"
#include "lib/wire/part_frame.h"

/* `on_change` is called when the stream has emptied or broken. */
void part_stream_open(struct event_base *loop, int fd, void (*on_change)(void));
void part_stream_close(void);

/* Destroys the part. */
void part_stream_send(const struct step *step, enum part_frame_type type, uint32_t round,
                      struct profile *part);

bool part_stream_is_empty(void);
bool part_stream_is_broken(void);
/* So much waits that no further step should be taken on. */
bool part_stream_is_full(void);
