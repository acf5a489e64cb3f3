/* The BPF programs of bpf/process/, which every step has. They mark each task as a member of its
 * step, send its forks, execs and exits, and report what it has used. */
#pragma once

#include "daemon/collector/step.h"

struct process_tracker *process_tracker_create(struct collector *collector);
void process_tracker_destroy(struct process_tracker *tracker);

/* The programs load on another thread between these two calls, and layers may load meanwhile. Both
 * do nothing once they have succeeded. Success opens the collector's `maps` and `ring`. */
void process_tracker_begin_loading(struct process_tracker *tracker);
int process_tracker_finish_loading(struct process_tracker *tracker, struct error *error);

/* Makes a task that has yet to exec a member of the step. `rank` may be NONE. */
int process_tracker_add_task(struct step *step, int pidfd, int64_t rank, struct error *error);
/* Adds what each running member has used since the last scan to its process. */
int process_tracker_scan(struct process_tracker *tracker, struct error *error);
