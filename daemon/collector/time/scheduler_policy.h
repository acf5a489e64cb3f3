/* When the scheduler hooks may be attached: they go when any CPU's bucket is almost empty, and
 * return when every bucket is a fifth full. */
#pragma once

#include "daemon/collector/budget/budget.h"

/* Sets budget->allows_hooks. Call it after budget_advance. */
struct next_decision scheduler_policy_decide(struct budget *budget);
