/* Questions about a run key. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "lib/wire/step_message.h"

static inline bool run_key_equal(const struct run_key *a, const struct run_key *b)
{
    return a->job_id == b->job_id && a->uid == b->uid &&
           strncmp(a->step, b->step, sizeof a->step) == 0 &&
           strncmp(a->run, b->run, sizeof a->run) == 0 &&
           strncmp(a->cluster, b->cluster, sizeof a->cluster) == 0;
}
