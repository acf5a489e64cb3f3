/* A sampling timer on each CPU. Debian's and Ubuntu's kernels give them only to CAP_SYS_ADMIN, so
 * they are opened once, before the collector gives that up, and lie idle between steps. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/util/error.h"

/* A failure is kept for timers_start to report. */
void timers_open(int64_t rate_hz);
/* What one interrupt takes from a running program. This keeps the thread busy for a millisecond;
 * call it while the timers are stopped. */
int64_t timers_measure_interrupt_ns(void);
/* After a failure, call timers_stop. */
int timers_start(const struct bpf_program *program, struct error *error);
void timers_stop(void);
/* The period of the rate that they were opened with. */
int64_t timers_period_ns(void);
/* Makes each timer tick at this period from now, calling `before` with its CPU just ahead. */
void timers_restart(int64_t new_period_ns, void (*before)(int cpu, void *context), void *context);
