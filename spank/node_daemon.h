/* stepd's connection to this node's dcprofd. Calls that fail leave the reason for the job's user.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/util/error.h"
#include "lib/wire/launcher.h"

/* Returns the connection, after starting dcprofd if nothing listens. It may not answer yet. */
int node_daemon_connect(int64_t deadline_us, struct error *error);
/* Sends a message, with `passed_fd` unless that is -1, and waits for the collector to accept it. */
int node_daemon_call(int connection, const void *message, size_t size, int passed_fd,
                     int64_t deadline_us, struct error *error);
/* Whether the collector says in time that Slurm did not signal the step's tasks. */
bool node_daemon_saw_no_signal(int connection, int64_t deadline_us);
/* Sends a message that has no reply. Never waits. */
int node_daemon_send(int connection, const void *message, size_t size, struct error *error);

/* Starts dcprof-notice, which tells the server why this node has no part. It needs no dcprofd. */
int node_daemon_send_notice(const struct step_notice *notice, struct error *error);
