/* The time layer's two hooks in the scheduler, which cost every context switch on the node and so
 * come and go as their budget allows. */
#pragma once

#include "daemon/collector/layer.h"

struct time_bpf;

/* Before any layer has attached hooks, which would spoil the measure. */
void switches_calibrate(void);
/* Before the programs are loaded. */
void switches_prepare(struct time_bpf *bpf);

/* For the node's first step. After a failure, call switches_stop. */
int switches_start(struct collector *collector, uint32_t job_id, struct error *error);
void switches_stop(void);
/* Attaches or detaches the hooks, as the budget and the steps now have it. */
void switches_review(void);
