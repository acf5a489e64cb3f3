/* The time layer's books for a step: they turn thread reports into the splits of its processes and
 * ranks and of its script, their placement and their series. Time comes only from the step's ticks.
 */
#pragma once

#include "bpf/time/time.h"
#include "daemon/collector/layer.h"

struct suspension {
    int64_t total_us; /* of the step so far */
    int64_t last_us;  /* when it was last seen suspended */
};

/* `steps` is the first of the node's steps, among which are the job's others. */
void ledger_open(struct step *step, struct step *steps);
void ledger_close(struct step *step, struct step *steps);

/* Samples come in the order of their instants. */
void ledger_add_sample(struct step *step, const struct cpu_sample *sample);
void ledger_set_suspension(struct step *step, struct suspension suspension);
void ledger_add(struct step *step, struct process *process, const struct thread_report *report);
/* Returns whether a rank has begun since the last tick. */
bool ledger_tick(struct step *step);
void ledger_forget_process(struct step *step, struct process *process);
void ledger_forget_rank(struct step *step, struct rank *rank);
void ledger_fill(struct step *step, struct profile *part);
