/* A dcprof-collector of our own, for one step. We play both the plugin and the reporter to it. */
#pragma once

#include <sys/types.h>

#include "lib/profile/profile.h"
#include "lib/util/error.h"
#include "lib/wire/step_message.h"

struct local_collector {
    pid_t pid;
    int step_fd, part_fd;
};

/* Only this call needs root. Stop the collector afterwards even if it fails. */
int local_collector_start(struct local_collector *collector, struct error *error);
void local_collector_stop(struct local_collector *collector);

int local_collector_begin_step(struct local_collector *collector, struct step_begin *request,
                               struct error *error);
/* The process must not have execed yet. It is rank 0, unless it turns out to be a launcher. */
int local_collector_add_task(struct local_collector *collector, pid_t pid, struct error *error);
/* Returns the final part. */
struct profile *local_collector_end_step(struct local_collector *collector, int wait_status,
                                         struct error *error);
