/* A sampling timer on each CPU. Debian's and Ubuntu's kernels give them only to CAP_SYS_ADMIN, so
 * they are opened once, before the collector gives that up, and lie idle between steps. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/util/error.h"

struct timers {
    int64_t period_ns; /* at the configured rate */

    /* Its own. */
    struct timer *all;
    size_t count;
    struct error failure;
};

/* A failure is kept for timers_start to report. */
void timers_open(struct timers *timers, int64_t rate_hz);
void timers_close(struct timers *timers);
/* What one interrupt takes from a running program. This keeps the thread busy for a millisecond;
 * call it while the timers are stopped. */
int64_t timers_measure_interrupt_ns(const struct timers *timers);
/* After a failure, call timers_stop. */
int timers_start(struct timers *timers, const struct bpf_program *program, struct error *error);
void timers_stop(struct timers *timers);
/* Makes each timer tick at this period from now, calling `before` with its CPU just ahead. */
void timers_restart(const struct timers *timers, int64_t period_ns,
                    void (*before)(int cpu, void *context), void *context);
