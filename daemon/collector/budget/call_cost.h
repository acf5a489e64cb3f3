/* The measure by which the layers calibrate their hooks. */
#pragma once

/* What a system call that does nothing now takes. */
double call_cost_ns(void);
