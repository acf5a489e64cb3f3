/* What each system call works on, as far as the split of time cares. */
#pragma once

#include "bpf/time/time.h"

/* enum call_object, by this processor's numbers. */
extern const __u8 call_objects[MAX_CLASSIFIED_SYSCALL + 1];
