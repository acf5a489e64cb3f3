/* What all CPUs ran at the same moments.
 *
 * The timers of a node tick together, so the samples of one tick, an instant, show how many CPUs a
 * job kept busy at once, and which of its threads overlapped. Every few ticks they all take a new
 * period, so that they cannot fall in step with a periodic program. */
#pragma once

#include "bpf/time/time.h"
#include "daemon/collector/layer.h"
#include "daemon/collector/time/timers.h"

struct time_bpf;

/* Gets the samples in the order of their instants. */
typedef void (*sample_visitor)(struct collector *collector, const struct cpu_sample *sample);

/* Between the opening and the loading of the programs. */
void instants_prepare(struct time_bpf *bpf);
/* Before the timers start. Once they have, call instants_slow_down. */
struct instants *instants_create(struct time_bpf *bpf, const struct timers *timers,
                                 struct collector *collector, sample_visitor visit,
                                 struct error *error);
void instants_destroy(struct instants *instants);

/* Makes the mean period so many times that of the configured rate. */
void instants_slow_down(struct instants *instants, int factor);
/* Visits those that have come since the last time. This also happens by itself. */
void instants_read(struct instants *instants);
