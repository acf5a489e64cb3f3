/* A collector whose shared maps are plain memory, and whose events are made up. */
#pragma once

#include "daemon/collector/collector.h"
#include "daemon/collector/rank_identity.h"

/* A layer that has no entry in `ops`, which is indexed by LAYER_ROW_NAME, does nothing. */
struct collector *fake_collector_create(struct config *config,
                                        const struct layer_ops *const ops[LAYER_COUNT]);
/* Ends the steps that still run. */
void fake_collector_destroy(struct collector *collector);

/* Step "0" of a job with two tasks. NULL if it is refused, with the reason in `error`. */
struct step *fake_try_step(struct collector *collector, uint32_t uid, uint32_t layers,
                           struct error *error);
struct step *fake_step(struct collector *collector, uint32_t layers);

/* Each sends the event, as the BPF programs would. A process's pid is its ID. */
struct process *fake_fork(struct step *step, uint64_t parent, uint64_t child);
/* `environment` is indexed by enum rank_variable, and may be NULL. */
void fake_exec(struct step *step, uint64_t process, const char *comm,
               const char *const environment[RANK_VARIABLES]);
void fake_exit(struct step *step, uint64_t process, int64_t cpu_us, int wait_status);

#define ENVIRONMENT(...) ((const char *const[RANK_VARIABLES]){__VA_ARGS__})
