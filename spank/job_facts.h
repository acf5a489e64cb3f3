/* What Slurm knows about a step. Who it is (uid, job, step, cluster, node) comes from Slurm itself.
 * The rest comes from the job's environment, so a user can misdescribe their own job. */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/wire/step_message.h"

/* The job and step IDs, in srun or stepd. Fails for the extern step, which has no user's task. */
int job_facts_read_ids(spank_t spank, struct run_key *key);

/* A job's place in a heterogeneous job; all -1 if it is in none. */
struct het_place {
    int64_t leader_id, offset, size;
};
struct het_place job_facts_find_het_place(spank_t spank, uint32_t job_id);

/* A variable of the job, cut to fit. Empty, and false, if it is not set. */
bool job_facts_getenv(spank_t spank, const char *name, char *value, size_t size);

/* Asks the controller, and leaves the answer in the job's environment for all its stepds. */
void job_facts_export_limits(spank_t spank, uint32_t job_id);

/* The rest are for stepd. */

/* All but the IDs and what the request decides. The environment is complete once tasks fork. */
void job_facts_describe(spank_t spank, struct step_begin *step);
bool job_facts_is_batch(const struct run_key *key);
/* A batch script, or the shell of an salloc. */
bool job_facts_is_script(const struct run_key *key);
/* Whether the job has every core of this node. */
bool job_facts_has_whole_node(spank_t spank);
