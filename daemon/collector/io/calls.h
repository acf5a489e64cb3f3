/* Takes the hooks' statistics of system calls into each step's profile. */
#pragma once

#include "daemon/collector/io/state.h"

void calls_collect(void);
/* Adds a `struct thread_calls` to its process. */
void calls_add_thread(const void *thread_calls);
/* Adds what has been collected to the series. */
void calls_plot(struct step *step);
void calls_forget_step(struct step_io *state);
