/* What each system call does to files, and which of its arguments say so. */
#pragma once

#include "bpf/io/io.h"

/* `number` is below ALL_CALLS. */
struct syscall_spec syscall_spec_of(int number);
/* NULL for a call that is newer than the build's headers. */
const char *call_name_of(int number);
