/* What each step, and all of a user's steps together, hold of the tables that the node shares. The
 * BPF programs count what they add, and refuse more beyond a quota (bpf/common/member.bpf.h). */
#pragma once

#include "daemon/collector/step.h"

/* Fails if the user has too many steps already. */
int shares_admit(uint32_t uid, struct error *error);

/* For a step that is tracked, once its slot is cleared and before it joins the running steps. */
void shares_open(struct step *step);
/* Gives back all that it still holds. */
void shares_close(struct step *step);

/* `step` is NULL for one that has ended. */
void shares_give_back(struct step *step, enum shared_table table, int64_t amount);
