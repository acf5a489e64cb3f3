/* Times a system call, so that the layers can work out what their hooks cost on this machine. */
#pragma once

#include <stdint.h>

/* What a call that does nothing takes, with whatever hooks are attached now. */
double call_cost_ns(void);
/* What it takes to enter and leave a BPF program, which the program cannot time itself. Call it
 * before any layer has attached hooks on system calls, which would spoil the measurement. */
int64_t hook_entry_cost_ns(void);
