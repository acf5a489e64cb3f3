/* A sampling timer on each CPU. Debian's and Ubuntu's kernels give them only to CAP_SYS_ADMIN, so
 * they are opened once, before the collector gives that up, and lie idle between steps. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/util/error.h"

/* A failure is kept for timers_start to report. */
void timers_open(int64_t rate_hz);
/* After a failure, call timers_stop. */
int timers_start(const struct bpf_program *program, struct error *error);
void timers_stop(void);
