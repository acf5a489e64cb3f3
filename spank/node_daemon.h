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
int node_daemon_ask(int connection, const void *message, size_t size, int passed_fd,
                    int64_t deadline_us, struct error *error);
/* Whether the collector says in time that Slurm did not signal the step's tasks. */
bool node_daemon_saw_no_signal(int connection, int64_t deadline_us);
/* Sends a message that has no reply. Never waits. */
int node_daemon_tell(int connection, const void *message, size_t size, struct error *error);

/* Has the server told, in the background and without dcprofd, why this node has no part. */
int node_daemon_send_notice(const struct step_notice *notice, struct error *error);
