/* dcprofd's main loop. */
#pragma once

#include "daemon/supervisor/supervisor.h"

/* Runs until there is nothing left to do, or until SIGTERM. With `shared_socket` the listener is
 * systemd's, and outlives dcprofd. */
int main_loop_run(struct supervisor *supervisor, bool shared_socket, struct error *error);
