/* The part of a profile that belongs to one program. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/error.h"

/* A new profile: the processes and connections with that command name, the ranks that they lead,
 * their totals, and the whole job's findings. The error lists the names that there are. */
struct profile *profile_of_program(const struct profile *profile, const char *name,
                                   struct error *error);
