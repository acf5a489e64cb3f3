#include "daemon/collector/layers.h"

#include <pthread.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/wire/layer_table.h"

#define ENTRY(name) extern const struct collector_layer name##_layer;
#include "layers.inc"
#undef ENTRY

#define ENTRY(name) &name##_layer,
const struct collector_layer *const all_layers[] = {
#include "layers.inc"
    NULL,
};
#undef ENTRY

enum {
    LAYERS = ARRAY_SIZE(all_layers) - 1
};

struct loading {
    const struct collector_layer *layer;
    pthread_t thread;
    bool has_thread, failed;
    struct error error;
};

static const struct layer_context *context;
static uint32_t loaded;
/* Of the last layers_load, in the order of all_layers. */
static struct loading loadings[LAYERS];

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

static void *load_layer(void *argument)
{
    struct loading *loading = argument;

    loading->failed = loading->layer->load && loading->layer->load(context, &loading->error) < 0;
    return NULL;
}

void layers_load(uint32_t wanted)
{
    uint32_t missing = 0;

    for (size_t i = 0; i < LAYERS; i++) {
        const struct collector_layer *layer = all_layers[i];

        loadings[i] = (struct loading){.layer = layer};
        if (!(layer->layers & wanted) || layer->layers & loaded)
            continue;
        missing |= layer->layers;
        loadings[i].has_thread =
            layer->loads_in_parallel &&
            pthread_create(&loadings[i].thread, NULL, load_layer, &loadings[i]) == 0;
    }
    for (size_t i = 0; i < LAYERS; i++)
        if (all_layers[i]->layers & missing && !loadings[i].has_thread)
            load_layer(&loadings[i]);
    for (size_t i = 0; i < LAYERS; i++) {
        if (loadings[i].has_thread)
            pthread_join(loadings[i].thread, NULL);
        if (!loadings[i].failed)
            loaded |= all_layers[i]->layers & missing;
    }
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

static int begin_layer(struct step *step, struct loading *loading)
{
    const struct collector_layer *layer = loading->layer;

    if (loading->failed)
        return -1;
    if (layer->needs_members && !step->tracked)
        return error_set(&loading->error, "it needs the process programs");
    return layer->step_begin ? layer->step_begin(step, &loading->error) : 0;
}

void layers_begin_step(struct step *step)
{
    struct quality *quality = &step->profile->quality;

    for (struct loading *each = loadings; each < loadings + LAYERS; each++) {
        const struct collector_layer *layer = each->layer;
        uint32_t wanted = layer->layers & step->request.layers;

        step->layers |= wanted;
        if (wanted && begin_layer(step, each) < 0) {
            step->layers &= ~wanted;
            report_failure(step, wanted, &each->error);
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
