/* Quotas on the BPF tables that all steps share, so that no step or user can crowd out the others.
 * The BPF programs charge each entry to its step and its user, and refuse entries beyond a quota
 * (bpf/common/member.bpf.h). The collector releases what it removes. */
#pragma once

#include "daemon/collector/step.h"

/* Fails if the user has too many steps already. */
int quota_admit_step(const struct collector *collector, uint32_t uid, struct error *error);

/* Links the step to its user's entry in the map `users`. It must not be a running step yet. */
void quota_open(struct step *step);
/* Releases all that is still charged to the step. */
void quota_close(struct step *step);

/* `step` may be NULL, for one that has ended and so has released everything. */
void quota_release(struct step *step, enum shared_table table, int64_t amount);
