/* The ring buffer through which all BPF programs send events, in one order.
 *
 * A process is known only once its fork has been drained from the ring. An event therefore always
 * finds its process, but a record from a map or an iterator may be ahead of the ring. Whoever reads
 * such a record drains the ring after reading it, and before looking up its process.
 *
 * Draining calls the layers' event, process_begin and rank_forget hooks. It adds processes, and may
 * move them between ranks and free ranks, but it never frees a process or a step. */
#pragma once

#include "daemon/collector/step.h"

/* From now on the event loop drains the ring when it is filling up. */
int events_open(struct collector *collector, struct error *error);
void events_close(struct collector *collector);

/* Handles the events that are in the ring. */
void events_drain(struct collector *collector);
/* The same, but only if the step does not know this process. */
void events_drain_for(const struct step *step, uint64_t process);
/* Drains until all that the step has sent so far has been handled, for at most about 20 ms. */
void events_flush(const struct step *step);

/* Gives one event to the core or to its layer. */
void events_handle(struct collector *collector, const struct event_header *event, size_t size);
