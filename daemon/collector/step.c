#include "daemon/collector/step.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_BLIND_SPOTS = 64
};

struct step *step_find(const struct collector *collector, uint32_t id)
{
    struct step *step = collector->steps_by_slot[id % STEP_SLOTS];

    return step && step->id == id ? step : NULL;
}

struct step *step_next_with(struct step *step, uint32_t layers)
{
    while (step && !(step->layers & layers))
        step = step->next;
    return step;
}

struct process *step_find_process(const struct step *step, uint64_t id)
{
    struct process *process;

    HASH_FIND(hh, step->processes, &id, sizeof id, process);
    return process;
}

struct process *step_process(const struct step *step, uint64_t id)
{
    return step_find_process(step, id) ?: step->remainder;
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
