/* When the syscall hooks may be attached. File I/O is what they are mostly for, so the policy saves
 * the budget for it.
 *
 * The hooks are detached when any CPU's bucket is empty. After a pause they return on trial: they
 * may then spend only a little, and stay if that lasts them a second. Each failed trial doubles the
 * pause, so a program that polls in a loop costs almost nothing. They also return at once when
 * there are hints of file I/O, and for as long as that I/O lasts they may overdraw a bucket by its
 * capacity. The refill repays the debt, so over time the cost stays within the budget. */
#pragma once

#include "daemon/collector/budget/budget.h"

struct syscall_policy {
    bool on_trial;
    int drained_cpu; /* the one whose bucket last made the hooks go */

    /* Its own. */
    struct budget *budget;
    int64_t decided_ns, changed_ns, io_until_ns, backoff_ns;
    int64_t allowance_ns;                 /* what this trial may spend */
    int64_t peaks_ns[METERED_CPUS];       /* each bucket's highest level during this trial */
    double traced_bytes, suspected_bytes; /* recent file I/O; older bytes fade away */
    bool false_alarm; /* the last hints that brought the hooks back led to no I/O */
};

/* File I/O since the last decision. */
struct recent_io {
    int64_t traced_bytes;    /* certain: seen by the hooks, or in a call that is under way */
    int64_t suspected_bytes; /* only hinted at, while the hooks were detached */
    /* The bytes of transfers that have yet to return. It is slow, and called only just before the
     * hooks would be detached. */
    int64_t (*bytes_under_way)(void *context);
    void *context;
};

/* The hinted bytes that call for a decision; NEVER if the policy would not act on them. */
struct hint_limits {
    int64_t traced_bytes, suspected_bytes;
};

void syscall_policy_init(struct syscall_policy *policy, struct budget *budget);
/* Sets budget->allows_hooks. Call it after budget_advance. */
void syscall_policy_decide(struct syscall_policy *policy, const struct recent_io *io, bool exact);
/* Allows the hooks for the start of a new step, unless a bucket is empty. */
void syscall_policy_admit_step(struct syscall_policy *policy);

struct next_decision syscall_policy_next(const struct syscall_policy *policy);
struct hint_limits syscall_policy_hint_limits(const struct syscall_policy *policy);
