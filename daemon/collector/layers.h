/* The core's side of layer.h: loading the layers, turning them on for a step, and calling them. */
#pragma once

#include "daemon/collector/layer.h"

struct layer_instance {
    const struct layer_row *row;
    const struct layer_ops *ops;
    void *self;
    struct collector *collector;
    bool is_loaded;
    struct error error; /* why it was last off for a step */
};

#define LAYERS_FOR_EACH(layer, collector)                    \
    for (struct layer_instance *layer = (collector)->layers; \
         layer < (collector)->layers + LAYER_COUNT; layer++)

/* Calls a hook that takes a step, in each layer that is on for that step. */
#define LAYERS_CALL(hook, step, ...)                                  \
    do {                                                              \
        LAYERS_FOR_EACH (each_, (step)->collector)                    \
            if (each_->ops->hook && each_->row->bit & (step)->layers) \
                each_->ops->hook(each_->self, step, ##__VA_ARGS__);   \
    } while (0)

/* Makes an instance of each layer, and calls its `prepare`. */
void layers_create(struct collector *collector, const struct layer_ops *const ops[LAYER_COUNT]);
void layers_destroy(struct collector *collector);

/* Decides which layers a new step should have, and loads those that are not loaded yet. */
void layers_load(struct step *step);
/* Turns on those that work, and says in the step's profile which are off, and why. */
void layers_begin_step(struct step *step);

void layers_handle_event(struct step *step, const struct event_header *event, size_t size);
void layers_collect(struct collector *collector);
