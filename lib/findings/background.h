/* What every job does, whatever its program: no rule blames it, and no summary lists it. */
#pragma once

#include "lib/profile/file_content.h"
#include "lib/profile/profile.h"

/* Mapped rather than read: how a program's libraries are loaded. */
bool file_use_is_loading(const struct file_use *use);
/* hwloc, inside every MPI, looks for GPUs by trying the node's first ten X displays. */
bool is_display_probe(const char *local, int64_t port);
/* One of Slurm's commands, a launcher or dcprof, as its connections show. */
bool process_is_infrastructure(const struct process_row *process);
