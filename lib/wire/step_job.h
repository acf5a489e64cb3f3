/* A step's announcement, as the `job` of its parts. */
#pragma once

#include "lib/profile/tables/job.h"
#include "lib/wire/step_message.h"

/* Leaves the times and the exit code alone. */
void step_describe_job(const struct step_begin *step, struct job *job);
