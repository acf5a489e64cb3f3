/* A job or step as Slurm prints it: 123, 123.0, 123.batch, 123_4, 123+1, 123_4.0, 123.0+1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job_name {
    int64_t id;         /* of the job, the array or the heterogeneous job */
    int64_t array_task; /* NONE without `_` */
    int64_t het_offset; /* NONE without `+` */
    char job[32];       /* the text before the dot */
    char step[32];      /* and after it; empty for a whole job */
};

bool job_name_parse(const char *text, struct job_name *name);
