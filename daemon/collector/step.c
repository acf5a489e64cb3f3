#include "daemon/collector/step.h"

#include <stdarg.h>
#include <stdio.h>
#include <utlist.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/process.h"
#include "daemon/collector/process_tracker.h"
#include "daemon/collector/quota.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/wire/step_job.h"

enum {
    MAX_BLIND_SPOTS = 64
};

static struct step *steps;
static struct step *steps_by_slot[STEP_SLOTS];

struct step *steps_first(void)
{
    return steps;
}

struct step *step_find(uint32_t id)
{
    struct step *step = steps_by_slot[id % STEP_SLOTS];

    return step && step->id == id ? step : NULL;
}

/* 0 if every slot is taken. */
static uint32_t next_step_id(void)
{
    static uint32_t last;

    for (int tries = 0; tries <= STEP_SLOTS; tries++)
        if (++last && !steps_by_slot[last % STEP_SLOTS])
            return last;
    return 0;
}

static void join_tracker(struct step *step)
{
    struct error error;

    step->tracked = tracker_finish_loading(&error) == 0;
    step->shared = step->tracked ? tracker_slot(step->slot) : xcalloc(1, sizeof *step->shared);
    if (step->tracked)
        return;
    log_line("processes are not measured: %s", error.text);
    step_blind_spot(step, "Processes were not measured: %s.", error.text);
}

struct step *step_create(const struct step_begin *request, pid_t host_pid, struct error *error)
{
    if (shares_admit(request->key.uid, error) < 0)
        return NULL;

    uint32_t id = next_step_id();
    if (!id) {
        error_set(error, "%d steps are being profiled on this node already", STEP_SLOTS);
        return NULL;
    }

    struct step *step = xcalloc(1, sizeof *step);
    step->id = id;
    step->slot = id % STEP_SLOTS;
    step->request = *request;
    if (request->layers & (LAYER_TIME | LAYER_NODE))
        step->request.layers |= LAYER_MEMORY;
    step->host_pid = host_pid;
    step->start_us = step->previous_tick_us = step->tick_us = clock_wall_us();
    step->profile = profile_create();
    step_describe_job(request, &step->profile->job);
    tracker_begin_loading();
    layers_load(step->request.layers);
    join_tracker(step);
    *step->shared = (struct step_slot){.uid = request->key.uid, .gid = (uint32_t)request->gid};
    if (step->tracked)
        shares_open(step);
    steps_by_slot[step->slot] = step;
    DL_APPEND(steps, step);

    layers_begin_step(step);
    step->remainder = process_create(step, 0, NONE);
    /* Loading the layers was not the job's time. */
    step->start_us = step->previous_tick_us = step->tick_us = clock_wall_us();
    step->profile->job.start_us = step->start_us;
    step->shared->layers = step->layers;
    step->shared->id = id;
    return step;
}

void step_destroy(struct step *step)
{
    step->shared->id = 0;
    steps_by_slot[step->slot] = NULL;
    processes_clear(step);
    LAYERS_CALL(step_end, step);
    shares_close(step);
    DL_DELETE(steps, step);
    profile_destroy(step->profile);
    if (!step->tracked)
        free((void *)step->shared);
    free(step);
}

void step_blind_spot(struct step *step, const char *format, ...)
{
    struct words *spots = &step->profile->quality.blind_spots;
    char sentence[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (spots->count < MAX_BLIND_SPOTS)
        words_add(spots, sentence);
}
