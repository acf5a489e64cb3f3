/* How long processes spend loading software. That is mostly CPU time between the opens, as when
 * Python imports modules, so the time in file calls would tell little. */
#pragma once

#include "daemon/collector/io/state.h"

/* Call it for each file that the process opens, in order. */
void startup_note_open(struct process *process, const struct io_target *target, int64_t time_us);
