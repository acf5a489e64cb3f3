/* Carries out the governor's decisions when the hooks raise an alarm, and keeps each step's account
 * of them. */
#pragma once

#include "daemon/collector/layer.h"

/* A step's account. */
struct coverage {
    int64_t start_ns;
    int64_t detached_before_ns; /* the node's total at the start */
    int64_t missed_before;
    double busiest_cpu_ns; /* what the hooks have cost the busiest CPU since then */
    struct words causes;
};

/* `on_alarm` runs after each alarm, whatever raised it. */
int pacing_start(const struct layer_context *context, void (*on_alarm)(void), struct error *error);
void pacing_stop(void);

/* The step must have its `struct step_io`. The hooks are attached only while there are steps. */
int pacing_add_step(struct step *step, struct error *error);
void pacing_remove_step(struct step *step);
/* Brings the accounts up to date between two alarms. */
void pacing_catch_up(void);
/* Fills in the part's coverage, its causes and the overhead. */
void pacing_describe(struct step *step, struct profile *part);
