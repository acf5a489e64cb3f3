/* For how much of a step the syscall hooks were attached, why not for more, and what they cost. */
#pragma once

#include "daemon/collector/syscall_hooks/hooks.h"

/* Before the governor is told of the step, so that it can be given causes. */
void coverage_create(struct step *step);
/* Once the governor has decided for it. */
void coverage_start(const struct syscall_hooks *hooks, struct step *step);
void coverage_destroy(struct step *step);

/* Gives every step this reason for a gap. */
void coverage_note_failure(const struct collector *collector, const struct error *failure);
/* The hooks are detached, because of the calls of the step `culprit`; 0 for untraced processes. */
void coverage_note_detached(const struct collector *collector, uint32_t culprit,
                            bool just_detached);
void coverage_fill(const struct syscall_hooks *hooks, struct step *step, struct profile *part);
