/* The time layer's books for a step: they turn thread reports into the splits of its processes and
 * ranks, their placement and their series. Time comes only from the step's ticks. */
#pragma once

#include "bpf/time.h"
#include "daemon/collector/layer.h"

extern const struct collector_layer time_layer;

void ledger_open(struct step *step);
void ledger_close(struct step *step);

void ledger_add(struct step *step, struct process *process, const struct thread_report *report);
/* Returns whether a rank has begun since the last tick. */
bool ledger_tick(struct step *step);
void ledger_forget_process(struct step *step, struct process *process);
void ledger_forget_rank(struct step *step, struct rank *rank);
void ledger_fill(struct step *step, struct profile *part);
