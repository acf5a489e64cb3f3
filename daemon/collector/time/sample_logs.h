/* Reads each CPU's log of samples, and sets the pace of the timers that take them.
 *
 * The timers of a node tick together, so the samples of one tick show how many CPUs a
 * job kept busy at once, and which of its threads overlapped. Every few ticks they all take a new
 * period, so that they cannot fall in step with a periodic program. */
#pragma once

#include "bpf/time/time.h"
#include "daemon/collector/layer.h"
#include "daemon/collector/time/timers.h"

struct time_bpf;

/* Gets the samples in the order of their timer ticks. */
typedef void (*sample_visitor)(struct collector *collector, const struct cpu_sample *sample);

/* Between the opening and the loading of the programs. */
void sample_logs_prepare(struct time_bpf *bpf);
/* Before the timers start. Once they have, call sample_logs_slow_down. */
struct sample_logs *sample_logs_create(struct time_bpf *bpf, const struct timers *timers,
                                       struct collector *collector, sample_visitor visit,
                                       struct error *error);
void sample_logs_destroy(struct sample_logs *logs);

/* Makes the mean period so many times that of the configured rate. */
void sample_logs_slow_down(struct sample_logs *logs, int factor);
/* Visits those that have come since the last time. This also happens by itself. */
void sample_logs_read(struct sample_logs *logs);
