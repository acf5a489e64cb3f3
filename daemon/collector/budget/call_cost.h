/* Times a system call, so that the layers can work out what their hooks cost on this machine. */
#pragma once

/* What a call that does nothing takes, with whatever hooks are attached now. */
double call_cost_ns(void);
