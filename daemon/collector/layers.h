/* The core's side of layer.h: which layers exist, and calling their hooks. */
#pragma once

#include "daemon/collector/layer.h"

/* Ends with NULL. */
extern const struct collector_layer *const all_layers[];

/* Calls a hook, whose first argument is the step, in each layer that is on for that step. */
#define LAYERS_CALL(hook, step, ...)                                            \
    for (const struct collector_layer *const *each = all_layers; *each; each++) \
        if ((*each)->hook && (*each)->layers & (step)->layers)                  \
    (*each)->hook(step, ##__VA_ARGS__)

void layers_init(const struct layer_context *context);
void layers_unload(void);
/* Returns the capabilities that the layers need from then on, as in struct collector_layer. */
uint64_t layers_prepare(const struct config *config);

/* Loads those of the layers that are not loaded yet. layers_begin_step reports any failure. */
void layers_load(uint32_t wanted);
/* Turns on the layers that the step asks for and that work, and says which in its profile. */
void layers_begin_step(struct step *step);
void layers_collect(void);
