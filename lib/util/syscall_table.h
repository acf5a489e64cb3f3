/* The names and families of system calls, and the names of errors, as strace spells them. */
#pragma once

#include <stdbool.h>

/* The name of this machine's call, or with `compat` of its 32-bit call; NULL if the headers that
 * dcprof was built with have none. */
const char *syscall_name(int number, bool compat);

/* One of "read", "write", "open", "metadata", "seek", "sync", "async", "descriptor", "memory",
 * "network", "poll", "sleep", "lock", "ipc", "process", "signal", "time" and "other". */
const char *syscall_family(const char *name);

/* "ENOENT", and the kernel's own such as "ERESTARTSYS"; NULL if there is no such error. */
const char *errno_name(int error);
