/* Copies between processes, which become `cma` links, and asynchronous requests, which no file
 * counts and so become a blind spot. */
#pragma once

#include "daemon/collector/io/state.h"

void non_file_io_collect(struct collector *collector);
void non_file_io_forget_step(struct step_io *state);
