#include "daemon/collector/time/sampler.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "daemon/collector/layer.h"
#include "daemon/collector/time/call_objects.h"
#include "daemon/collector/time/library_kinds.h"
#include "daemon/collector/time/timers.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "time.skel.h"

struct sampler {
    struct time_bpf *bpf;
    size_t steps;
};

static int load_programs(struct sampler *sampler, const struct sampling_config *config,
                         struct error *error)
{
    struct time_bpf *bpf = sampler->bpf = time_bpf__open();

    if (!bpf)
        return error_errno(error, "cannot open the BPF programs");
    bpf->rodata->time_layer_bit = LAYER_TIME;
    memcpy((void *)bpf->rodata->call_objects, call_objects, sizeof call_objects);
    if (layer_share_maps(bpf->obj, error) < 0)
        return -1;
    if (time_bpf__load(bpf) < 0)
        return error_errno(error, "the kernel refused the BPF programs");
    return library_kinds_load(bpf_map__fd(bpf->maps.library_kinds), config, error);
}

struct sampler *sampler_create(const struct sampling_config *config, struct error *error)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);

    if (load_programs(sampler, config, error) == 0)
        return sampler;
    sampler_destroy(sampler);
    return NULL;
}

static void stop(struct sampler *sampler)
{
    timers_stop();
    if (sampler->bpf)
        time_bpf__detach(sampler->bpf);
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    stop(sampler);
    time_bpf__destroy(sampler->bpf);
    free(sampler);
}

static int start(struct sampler *sampler, struct error *error)
{
    if (time_bpf__attach(sampler->bpf) < 0)
        return error_errno(error, "cannot attach to the scheduler");
    return timers_start(sampler->bpf->progs.time_sample, error);
}

int sampler_step_begin(struct sampler *sampler, uint32_t step, struct error *error)
{
    __u32 slot = step % STEP_SLOTS;

    if (bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.time_steps), &slot,
                            &(struct time_step){0}, BPF_ANY) < 0)
        return error_errno(error, "cannot clear the step's counters");
    if (!sampler->steps && start(sampler, error) < 0) {
        stop(sampler);
        return -1;
    }
    sampler->steps++;
    return 0;
}

/* Puts the keys of a step's libraries into `keys`, an array. Returns how many. */
static size_t list_libraries(const struct sampler *sampler, uint32_t step, struct buffer *keys)
{
    int map = bpf_map__fd(sampler->bpf->maps.libraries);
    struct library_key key;

    for (int status = bpf_map_get_next_key(map, NULL, &key); status == 0;
         status = bpf_map_get_next_key(map, &key, &key))
        if (key.step == step)
            buffer_append(keys, &key, sizeof key);
    return keys->length / sizeof key;
}

void sampler_step_end(struct sampler *sampler, uint32_t step)
{
    struct buffer keys = {0};
    size_t count = list_libraries(sampler, step, &keys);

    for (size_t i = 0; i < count; i++)
        bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.libraries),
                            (struct library_key *)keys.data + i);
    buffer_free(&keys);
    if (--sampler->steps == 0)
        stop(sampler);
}

int sampler_scan(struct sampler *sampler, void (*visit)(const void *report), struct error *error)
{
    return layer_visit_records(sampler->bpf->links.time_scan, sizeof(struct thread_report), visit,
                               error);
}

static bool read_step(const struct sampler *sampler, uint32_t step, struct time_step *counters)
{
    __u32 slot = step % STEP_SLOTS;

    return bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.time_steps), &slot, counters) == 0;
}

void sampler_fill_resources(const struct sampler *sampler, uint32_t step,
                            struct step_resources *resources)
{
    struct time_step seen;

    if (!read_step(sampler, step, &seen))
        return;
    resources->peak_memory_bytes =
        value_max(resources->peak_memory_bytes, seen.peak_pages * sysconf(_SC_PAGESIZE));
    resources->oom_kills = value_max(resources->oom_kills, (int64_t)seen.oom_kills);
}

/* Rows hold samples at first. */
static int64_t add_samples(struct profile *part, const struct library_row *key, __u64 samples,
                           const char *kind)
{
    struct library_row *row = profile_libraries(part, key);

    text_set(&row->kind, kind);
    value_add(&row->cpu_us, (int64_t)samples);
    return (int64_t)samples;
}

void sampler_fill_libraries(const struct sampler *sampler, uint32_t step, int64_t cpu_us,
                            struct profile *part)
{
    struct buffer keys = {0};
    size_t count = list_libraries(sampler, step, &keys);
    struct time_step counters;
    int64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        const struct library_key *key = (struct library_key *)keys.data + i;
        struct library_samples seen;

        if (bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.libraries), key, &seen) == 0)
            total += add_samples(part, &(struct library_row){.name = key->name}, seen.samples,
                                 library_kind_name(seen.kind));
    }
    buffer_free(&keys);
    if (read_step(sampler, step, &counters) && counters.unnamed_samples)
        total += add_samples(part, &(struct library_row){.row.other = true},
                             counters.unnamed_samples, NULL);

    TABLE_FOR_EACH (struct library_row, row, &part->libraries)
        row->cpu_us = total ? (int64_t)((__int128)cpu_us * row->cpu_us / total) : 0;
}
