#include "daemon/collector/layers.h"

#include <malloc.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/wire/layer_names.h"

#define ENTRY(name) extern const struct collector_layer name##_layer;
#include "layers.inc"
#undef ENTRY

#define ENTRY(name) &name##_layer,
const struct collector_layer *const all_layers[] = {
#include "layers.inc"
    NULL,
};
#undef ENTRY

static const struct layer_context *context;
static uint32_t loaded;

void layers_init(const struct layer_context *given)
{
    context = given;
}

void layers_unload(void)
{
    for (const struct collector_layer *const *each = all_layers; *each; each++)
        if ((*each)->layers & loaded && (*each)->unload)
            (*each)->unload();
    loaded = 0;
}

uint64_t layers_prepare(const struct config *config)
{
    uint64_t capabilities = 0;

    for (const struct collector_layer *const *each = all_layers; *each; each++) {
        if ((*each)->prepare)
            (*each)->prepare(config);
        capabilities |= (*each)->capabilities;
    }
    return capabilities;
}

static int begin_layer(const struct collector_layer *layer, struct step *step, struct error *error)
{
    if (!(layer->layers & loaded)) {
        if (layer->load && layer->load(context, error) < 0)
            return -1;
        loaded |= layer->layers;
        malloc_trim(0); /* loading reads the kernel's whole BTF */
    }
    return layer->step_begin ? layer->step_begin(step, error) : 0;
}

static void report_failure(struct step *step, uint32_t layers, const struct error *error)
{
    for (size_t i = 0; i < ARRAY_SIZE(layer_names); i++) {
        if (!(layers & layer_names[i].bit))
            continue;
        log_line("the %s layer is off: %s", layer_names[i].name, error->text);
        step_blind_spot(step, "The %s layer is off: %s.", layer_names[i].name, error->text);
    }
}

void layers_begin_step(struct step *step)
{
    struct quality *quality = &step->profile->quality;

    for (const struct collector_layer *const *each = all_layers; *each; each++) {
        uint32_t wanted = (*each)->layers & step->request.layers;
        struct error error;

        step->layers |= wanted;
        if (wanted && begin_layer(*each, step, &error) < 0) {
            step->layers &= ~wanted;
            report_failure(step, wanted, &error);
        }
    }
    for (size_t i = 0; i < ARRAY_SIZE(layer_names); i++)
        words_add(step->layers & layer_names[i].bit ? &quality->layers : &quality->layers_off,
                  layer_names[i].name);
}

void layers_collect(void)
{
    uint32_t in_use = 0;

    for (struct step *step = steps_first(); step; step = step->next)
        in_use |= step->layers;
    for (const struct collector_layer *const *each = all_layers; *each; each++)
        if ((*each)->layers & in_use && (*each)->collect)
            (*each)->collect();
}
