#include "daemon/collector/layers.h"

#include <pthread.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"

void layers_create(struct collector *collector, const struct layer_ops *const ops[LAYER_COUNT])
{
    collector->layers = xcalloc(LAYER_COUNT, sizeof *collector->layers);
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        void *self = ops[i]->size ? xcalloc(1, ops[i]->size) : NULL;

        collector->layers[i] = (struct layer_instance){
            .row = &layer_table[i], .ops = ops[i], .self = self, .collector = collector};
        LAYER_STATE(collector, layer_table[i].bit) = self;
        if (ops[i]->prepare)
            ops[i]->prepare(self, collector->config);
    }
}

/* In reverse order, since a layer may use one of an earlier row. */
void layers_destroy(struct collector *collector)
{
    for (size_t i = LAYER_COUNT; i-- > 0;) {
        struct layer_instance *layer = &collector->layers[i];

        if (layer->is_loaded && layer->ops->unload)
            layer->ops->unload(layer->self);
        if (layer->ops->release)
            layer->ops->release(layer->self);
        free(layer->self);
    }
    free(collector->layers);
}

static void choose_layers(struct step *step)
{
    LAYERS_FOR_EACH (layer, step->collector)
        if (layer->ops->applies && !layer->ops->applies(layer->self, step))
            step->inapplicable_layers |= layer->row->bit;

    uint32_t chosen = step->request.layers & LAYER_ALL & ~step->inapplicable_layers;
    LAYERS_FOR_EACH (layer, step->collector)
        if (layer->row->comes_with & chosen)
            chosen |= layer->row->bit;
    step->chosen_layers = chosen & ~step->inapplicable_layers;
}

static void *load_layer(void *argument)
{
    struct layer_instance *layer = argument;
    const struct layer_ops *ops = layer->ops;

    layer->is_loaded = !ops->load || ops->load(layer->self, layer->collector, &layer->error) == 0;
    if (!layer->is_loaded && ops->unload)
        ops->unload(layer->self);
    return NULL;
}

/* The step's tasks wait while the kernel verifies each layer's programs, so layers load at the same
 * time where they can. */
void layers_load(struct step *step)
{
    pthread_t threads[LAYER_COUNT];
    size_t thread_count = 0;
    uint32_t on_this_thread = 0;

    choose_layers(step);
    LAYERS_FOR_EACH (layer, step->collector) {
        if (layer->is_loaded || !(layer->row->bit & step->chosen_layers))
            continue;
        if (layer->ops->loads_in_parallel &&
            pthread_create(&threads[thread_count], NULL, load_layer, layer) == 0)
            thread_count++;
        else
            on_this_thread |= layer->row->bit;
    }
    LAYERS_FOR_EACH (layer, step->collector)
        if (layer->row->bit & on_this_thread)
            load_layer(layer);
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
}

static int begin_layer(struct step *step, struct layer_instance *layer)
{
    const struct layer_ops *ops = layer->ops;

    LAYERS_FOR_EACH (needed, step->collector)
        if (needed->row->bit & ops->needs_layer & ~step->layers)
            return error_set(&layer->error, "%s", needed->error.text);
    if (!layer->is_loaded)
        return -1;
    if (ops->needs_members && !step->tracked)
        return error_set(&layer->error, "it needs the process programs");
    return ops->step_begin ? ops->step_begin(layer->self, step, &layer->error) : 0;
}

static void report_failure(struct step *step, const struct layer_instance *layer)
{
    const char *name = layer->row->name, *reason = layer->error.text;

    if (name) {
        log_line("the %s layer is off: %s", name, reason);
        step_blind_spot(step, "The %s layer is off: %s.", name, reason);
    } else if (layer->ops->when_off) {
        step_blind_spot(step, "%s: %s.", layer->ops->when_off, reason);
    }
}

void layers_begin_step(struct step *step)
{
    struct quality *quality = &step->profile->quality;

    LAYERS_FOR_EACH (layer, step->collector) {
        uint32_t bit = layer->row->bit;

        /* During its step_begin, the step is among those that have the layer. */
        step->layers |= bit & step->chosen_layers;
        if (bit & step->layers && begin_layer(step, layer) < 0) {
            step->layers &= ~bit;
            report_failure(step, layer);
        }
        if (layer->row->name && !(bit & step->inapplicable_layers))
            words_add(bit & step->layers ? &quality->layers : &quality->layers_off,
                      layer->row->name);
    }
}

void layers_handle_event(struct step *step, const struct event_header *event, size_t size)
{
    LAYERS_FOR_EACH (layer, step->collector)
        if (layer->row->bit & event->layer & step->layers && layer->ops->event)
            layer->ops->event(layer->self, step, event, size);
}

void layers_collect(struct collector *collector)
{
    LAYERS_FOR_EACH (layer, collector)
        if (layer->ops->collect && step_next_with(collector->steps, layer->row->bit))
            layer->ops->collect(layer->self, collector);
}
