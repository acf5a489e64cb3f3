#include "lib/wire/step_job.h"

#include "lib/profile/value.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

static void set_if_given(const char **column, const char *text)
{
    text_set(column, text[0] ? text : NULL);
}

static int64_t given(int64_t number)
{
    return known(number) ? number : NONE;
}

void step_describe_job(const struct step_begin *step, struct job *job)
{
    set_if_given(&job->cluster, step->key.cluster);
    set_if_given(&job->step, step->key.step);
    set_if_given(&job->run, step->key.run);
    set_if_given(&job->user, step->user);
    set_if_given(&job->name, step->name);
    set_if_given(&job->partition, step->partition);
    set_if_given(&job->account, step->account);
    set_if_given(&job->node_list, step->node_list);
    job->id = step->key.job_id;
    job->uid = step->key.uid;
    job->restart_count = given(step->restart_count);
    job->array_job_id = given(step->array_job_id);
    job->array_task_id = given(step->array_task_id);
    job->het_job_id = given(step->het_job_id);
    job->het_offset = given(step->het_offset);
    job->het_size = given(step->het_size);
    job->own_allocation = given(step->own_allocation);
    job->node_count = given(step->node_count);
    job->allocated_nodes = given(step->allocated_nodes);
    job->task_count = given(step->task_count);
    job->cpus = given(step->node_cpus);
    job->cores = given(step->node_cores);
    job->cpus_per_task = given(step->cpus_per_task);
    job->memory_per_cpu = given(step->memory_per_cpu);
    job->gpus = given(step->node_gpus);
    job->memory_bytes = given(step->node_memory_bytes);
    if (known(step->time_limit_s) && step->time_limit_s <= INT64_MAX / US_PER_S)
        job->time_limit_us = step->time_limit_s * US_PER_S;
}
