/* Carries out the governor's decisions when the hooks raise an alarm, and keeps each step's account
 * of them. */
#pragma once

#include "daemon/collector/layer.h"

/* `on_alarm` runs after each alarm, whatever raised it. */
int pacing_start(struct collector *collector, void (*on_alarm)(struct collector *collector),
                 struct error *error);
void pacing_stop(void);

/* The hooks are attached only while there are steps. */
int pacing_add_step(struct step *step, struct error *error);
void pacing_remove_step(struct step *step);
/* Brings the accounts up to date between two alarms. */
void pacing_catch_up(void);
/* Fills in the part's coverage, its causes and the overhead. */
void pacing_describe(struct step *step, struct profile *part);
