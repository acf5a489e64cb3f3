/* The time layer: joins the sampler in the kernel to each step's ledger. */
#include "daemon/collector/part.h"
#include "daemon/collector/time/ledger.h"
#include "daemon/collector/time/sampler.h"
#include "daemon/collector/time/switches.h"
#include "daemon/collector/time/timers.h"
#include "lib/util/clock.h"

static struct sampler *sampler;
static int64_t cost_before_ns[STEP_SLOTS], caught_up_us[STEP_SLOTS];

static void prepare(const struct config *config)
{
    timers_open(config->sampling.rate_hz);
    switches_calibrate();
}

static void on_sample(const struct cpu_sample *sample)
{
    struct step *step = step_find(sample->step);

    if (step && step->layers & LAYER_TIME)
        ledger_add_sample(step, sample);
}

static int load(const struct layer_context *context, struct error *error)
{
    sampler = sampler_create(context, on_sample, error);
    return sampler ? 0 : -1;
}

static void unload(void)
{
    sampler_destroy(sampler);
    sampler = NULL;
}

static int step_begin(struct step *step, struct error *error)
{
    if (sampler_step_begin(sampler, step, error) < 0)
        return -1;
    ledger_open(step, steps_first());
    cost_before_ns[step->slot] = sampler_cost_ns(sampler);
    return 0;
}

static void step_end(struct step *step)
{
    sampler_step_end(sampler, step->id);
    ledger_close(step, steps_first());
}

static void on_event(struct step *step, const struct event_header *event, size_t size)
{
    if (size >= sizeof(struct thread_report))
        ledger_add(step, step_process(step, event->process), (const struct thread_report *)event);
}

static void on_living_thread(const void *record)
{
    const struct event_header *header = record;
    struct step *step = step_find(header->step);

    if (step)
        on_event(step, header, sizeof(struct thread_report));
}

static void collect(void)
{
    struct error error;

    sampler_read_instants(sampler);
    if (sampler_scan(sampler, on_living_thread, &error) == 0)
        return;
    for (struct step *step = steps_first(); step; step = step->next)
        if (step->layers & LAYER_TIME)
            step_blind_spot(step, "Some time is wrongly counted as sleep: %s.", error.text);
}

/* Its samples, and any suspension in its life, must be in the books before it leaves them. */
static void forget_process(struct step *step, struct process *process)
{
    if (process->end_us > caught_up_us[step->slot]) {
        caught_up_us[step->slot] = clock_wall_us();
        sampler_read_instants(sampler);
        ledger_set_suspension(step, sampler_suspension(sampler, step->id));
    }
    ledger_forget_process(step, process);
}

/* A batch script may start new ranks at any age. */
static void tick(struct step *step)
{
    ledger_set_suspension(step, sampler_suspension(sampler, step->id));
    if (ledger_tick(step))
        sampler_refresh(sampler);
}

static void fill(struct step *step, struct profile *part, enum part_kind kind)
{
    struct node_row *node = profile_nodes(part, &(struct node_row){.node = step->request.node});

    ledger_fill(step, part);
    part_add_overhead(part, step, (double)(sampler_cost_ns(sampler) - cost_before_ns[step->slot]));
    if (kind != PART_PULSE)
        sampler_fill_libraries(sampler, step->id, or_zero(counters_cpu_us(&node->counters)), part);
}

const struct collector_layer time_layer = {
    .layers = LAYER_TIME,
    .loads_in_parallel = true,
    .needs_members = true,
    .prepare = prepare,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .step_end = step_end,
    .process_forget = forget_process,
    .rank_forget = ledger_forget_rank,
    .event = on_event,
    .collect = collect,
    .tick = tick,
    .fill = fill,
};
