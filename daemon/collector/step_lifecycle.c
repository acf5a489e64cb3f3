#include "daemon/collector/step_lifecycle.h"

#include <utlist.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/process.h"
#include "daemon/collector/quota.h"
#include "daemon/collector/rank.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/wire/step_job.h"

/* 0 if every slot is taken. */
static uint32_t next_step_id(struct collector *collector)
{
    for (int tries = 0; tries <= STEP_SLOTS; tries++) {
        uint32_t id = ++collector->last_step_id;

        if (id && !collector->steps_by_slot[id % STEP_SLOTS])
            return id;
    }
    return 0;
}

static void start_clock(struct step *step)
{
    step->start_us = step->previous_tick_us = step->tick_us = clock_wall_us();
    step->profile->job.start_us = step->start_us;
}

struct step *step_create(struct collector *collector, const struct step_begin *request,
                         pid_t host_pid, struct error *error)
{
    if (quota_admit_step(collector, request->key.uid, error) < 0)
        return NULL;

    uint32_t id = next_step_id(collector);
    if (!id) {
        error_set(error, "%d steps are being profiled on this node already", STEP_SLOTS);
        return NULL;
    }

    struct step *step = xcalloc(1, sizeof *step);
    step->collector = collector;
    step->id = id;
    step->slot = id % STEP_SLOTS;
    step->request = *request;
    step->host_pid = host_pid;
    step->profile = profile_create();
    step_describe_job(request, &step->profile->job);
    start_clock(step);
    return step;
}

void step_start(struct step *step)
{
    struct collector *collector = step->collector;

    step->tracked = collector->maps.steps != NULL;
    step->shared =
        step->tracked ? &collector->maps.steps[step->slot] : xcalloc(1, sizeof *step->shared);
    *step->shared = (struct step_slot){.uid = step->request.key.uid,
                                       .gid = (uint32_t)step->request.gid,
                                       .ending.slurm_pid = step->host_pid};
    quota_open(step);
    collector->steps_by_slot[step->slot] = step;
    DL_APPEND(collector->steps, step);

    layers_begin_step(step);
    step->remainder = process_create(step, 0, NONE);
    start_clock(step); /* again, because loading the layers was not the job's time */
    step->shared->layers = step->layers;
    step->shared->id = step->id;
}

struct process *step_add_task(struct step *step, uint64_t id, int64_t pid, int64_t rank)
{
    struct process *process = process_create(step, id, pid);

    if (known(rank) && rank < INT32_MAX)
        rank_assign_task(step, process, rank);
    step->has_had_task = process->is_task = true;
    LAYERS_CALL(task_begin, step, process);
    return process;
}

void step_destroy(struct step *step)
{
    step->shared->id = 0;
    step->collector->steps_by_slot[step->slot] = NULL;
    processes_clear(step);
    DL_DELETE(step->collector->steps, step);
    LAYERS_CALL(step_end, step);
    quota_close(step);
    profile_destroy(step->profile);
    if (!step->tracked)
        free((void *)step->shared);
    free(step);
}
