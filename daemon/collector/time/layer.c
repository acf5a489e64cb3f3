/* The time layer: joins the sampler in the kernel to each step's accounting. */
#include "daemon/collector/part.h"
#include "daemon/collector/time/accounting.h"
#include "daemon/collector/time/sampler.h"
#include "lib/util/clock.h"

struct time_layer {
    struct sampler *sampler;
    int64_t cost_before_ns[STEP_SLOTS], caught_up_us[STEP_SLOTS];
};

static void on_sample(struct collector *collector, const struct cpu_sample *sample)
{
    struct step *step = step_find(collector, sample->step);

    if (step && step->layers & LAYER_TIME)
        accounting_add_sample(step, sample);
}

static void prepare(void *self, const struct config *config)
{
    struct time_layer *time = self;

    time->sampler = sampler_create(&config->sampling, on_sample);
}

static void release(void *self)
{
    struct time_layer *time = self;

    sampler_destroy(time->sampler);
}

static int load(void *self, struct collector *collector, struct error *error)
{
    struct time_layer *time = self;

    return sampler_load(time->sampler, collector, error);
}

static void unload(void *self)
{
    struct time_layer *time = self;

    sampler_unload(time->sampler);
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct time_layer *time = self;

    if (sampler_step_begin(time->sampler, step, error) < 0)
        return -1;
    accounting_begin(step, step->collector->steps);
    time->cost_before_ns[step->slot] = sampler_cost_ns(time->sampler);
    return 0;
}

static void step_end(void *self, struct step *step)
{
    struct time_layer *time = self;

    sampler_step_end(time->sampler, step->id);
    accounting_end(step, step->collector->steps);
}

static void on_report(struct step *step, const void *record)
{
    const struct thread_report *report = record;

    process_account_add_report(step, step_process(step, report->header.process), report);
}

static void on_event(void *self, struct step *step, const struct event_header *event, size_t size)
{
    (void)self;
    if (size >= sizeof(struct thread_report))
        on_report(step, event);
}

static void collect(void *self, struct collector *collector)
{
    struct time_layer *time = self;
    struct error error;

    sampler_read_samples(time->sampler);
    if (sampler_scan(time->sampler, on_report, &error) == 0)
        return;
    STEPS_FOR_EACH (step, collector, LAYER_TIME)
        step_blind_spot(step, "Some time is wrongly counted as sleep: %s.", error.text);
}

/* A process's time is counted for the last time here, so its samples and any suspension during its
 * life must have been read. One reading serves all processes that had ended by then. */
static void forget_process(void *self, struct step *step, struct process *process)
{
    struct time_layer *time = self;

    if (process->end_us > time->caught_up_us[step->slot]) {
        time->caught_up_us[step->slot] = clock_wall_us();
        sampler_read_samples(time->sampler);
        suspension_update(&step_account(step)->suspension,
                          sampler_suspension(time->sampler, step->id));
    }
    accounting_forget_process(step, process);
}

static void forget_rank(void *self, struct step *step, struct rank *rank)
{
    (void)self;
    accounting_forget_rank(step, rank);
}

/* A batch script may start new ranks at any time, and they need the full sampling rate. */
static void tick(void *self, struct step *step)
{
    struct time_layer *time = self;

    suspension_update(&step_account(step)->suspension, sampler_suspension(time->sampler, step->id));
    if (accounting_tick(step))
        sampler_use_full_rate(time->sampler);
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    struct time_layer *time = self;
    struct node_row *node = profile_nodes(part, &(struct node_row){.node = step->request.node});

    accounting_fill(step, part);
    part_add_overhead(part, step,
                      (double)(sampler_cost_ns(time->sampler) - time->cost_before_ns[step->slot]));
    if (kind != PART_PULSE)
        sampler_fill_libraries(time->sampler, step->id, or_zero(counters_cpu_us(&node->counters)),
                               part);
}

const struct layer_ops time_layer = {
    .size = sizeof(struct time_layer),
    .loads_in_parallel = true,
    .needs_members = true,
    .prepare = prepare,
    .release = release,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .step_end = step_end,
    .process_forget = forget_process,
    .rank_forget = forget_rank,
    .event = on_event,
    .collect = collect,
    .tick = tick,
    .fill = fill,
};
