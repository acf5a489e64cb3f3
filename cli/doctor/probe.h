/* Looking at the machine. Text that is returned is the caller's to free, and NULL on failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/doctor/check.h"

/* Without the white space at its end. */
char *probe_file(const char *path);
/* Runs a program from PATH, for at most a minute. Returns its stdout and stderr together. */
char *probe_command(const char *const *argv, bool *succeeded);
/* Whether something on this machine has the TCP port. */
bool probe_port_is_taken(int64_t port);

enum verdict check_account(const char *name, struct diagnosis *diagnosis);
