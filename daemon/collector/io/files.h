/* Takes what the hooks know of files into each step's file totals and its processes' counters. */
#pragma once

#include "daemon/collector/io/state.h"

/* An IO_EVENT_NAME or an IO_EVENT_PATH_CALL. */
void files_handle_event(struct step *step, const struct path_event *event, size_t size);

/* A sweep reads the uses of all steps from the kernel, and deletes those that are over. It does not
 * drain the event ring. */
void files_sweep(struct collector *collector);
/* Does so only if many are over. */
void files_sweep_if_due(struct collector *collector);
/* Does so only if the process has uses still to be read. */
void files_sweep_for(struct collector *collector, const struct process *process);

void files_forget_step(struct step_io *state);

/* From now on, what the process does with files is taken to be on its clients' behalf. */
void files_note_fuse_server(struct step *step, struct process *process);
