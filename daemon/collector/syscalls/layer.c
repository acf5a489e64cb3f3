/* The syscalls layer: statistics of each system call. It needs the syscall hooks. */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/collector/syscall_hooks/histograms.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "daemon/collector/syscall_hooks/syscall_specs.h"
#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"

/* A row of the kernel's map, as last read. */
struct call_reading {
    struct call_key key;
    struct call_figures figures;
    char name[32];
    enum call_kind kind;
    UT_hash_handle hh;
};

struct step_calls {
    struct call_reading *calls;
    struct call_sums {
        int64_t count, latency_ns, gap_ns;
    } since_tick; /* not yet in the series */
};

static struct step_calls *step_calls(const struct step *step)
{
    return step ? LAYER_STATE(step, LAYER_SYSCALLS) : NULL;
}

static struct call_reading *reading_of(struct step_calls *state, const struct call_key *key)
{
    struct call_reading *reading;

    HASH_FIND(hh, state->calls, key, sizeof *key, reading);
    if (reading)
        return reading;
    reading = xcalloc(1, sizeof *reading);
    reading->key = *key;
    reading->kind = syscall_spec_of(key->number).kind;
    if (call_name_of(key->number))
        snprintf(reading->name, sizeof reading->name, "%s", call_name_of(key->number));
    else
        snprintf(reading->name, sizeof reading->name, "syscall_%d", key->number % NATIVE_CALLS);
    HASH_ADD(hh, state->calls, key, sizeof *key, reading);
    return reading;
}

static void add_errors(struct profile *profile, const char *call, int error, int64_t count)
{
    char number[32];
    const char *name = errno_name(error);

    snprintf(number, sizeof number, "errno %d", error);
    value_add(&profile_errnos(profile, &(struct syscall_error_row){.name = call,
                                                                   .error = name ? name : number})
                   ->count,
              count);
    table_bound(&profile->errnos);
}

static void add_to_profile(struct profile *profile, const struct call_reading *reading,
                           const struct call_figures *increase)
{
    struct syscall_row *row =
        profile_syscalls(profile, &(struct syscall_row){.name = reading->name});
    struct syscall_totals *totals = &profile->totals.calls;
    struct call_stats *stats = &row->stats;
    enum call_kind kind = reading->kind;

    if (!row->family) {
        row->family = xstrdup(syscall_family(reading->name));
        record_zero(call_stats_columns, stats);
    }
    stats->count += increase->count;
    if (reading->key.error) {
        stats->errors += increase->count;
        add_errors(profile, reading->name, (int)reading->key.error, (int64_t)increase->count);
    }
    if (kind == CALL_READ || kind == CALL_RECEIVE || kind == CALL_COPY)
        stats->read_bytes += increase->bytes;
    if (kind == CALL_WRITE || kind == CALL_SEND || kind == CALL_COPY)
        stats->write_bytes += increase->bytes;
    if (kind == CALL_MAP) {
        value_add(&stats->mapped_bytes, (int64_t)increase->bytes);
        value_add(&totals->mapped_bytes, (int64_t)increase->bytes);
    }
    spread_add_to(&stats->latency_ns, &increase->latency);
    spread_add_to(&stats->gap_ns, &increase->gap);
    spread_add_to(&totals->syscall_latency_ns, &increase->latency);
    spread_add_to(&totals->syscall_gap_ns, &increase->gap);
}

/* Makes `now` the increase over `before`, and `before` what `now` was. */
static void take_increase(struct call_figures *now, struct call_figures *before)
{
    struct call_figures reading = *now;

    now->count -= before->count;
    now->bytes -= before->bytes;
    spread_subtract(&now->latency, &before->latency);
    spread_subtract(&now->gap, &before->gap);
    *before = reading;
}

static int64_t visit_row(struct collector *collector, const void *key, const void *value)
{
    uint32_t id = ((const struct call_key *)key)->step;
    struct step *step = step_find(collector, id);
    struct step_calls *state = step_calls(step);
    struct call_figures increase = *(const struct call_figures *)value;

    if (!state)
        return id;

    struct call_reading *reading = reading_of(state, key);
    if (memcmp(&increase, &reading->figures, sizeof increase) == 0)
        return KEEP_ENTRY;
    take_increase(&increase, &reading->figures);
    add_to_profile(step->profile, reading, &increase);
    state->since_tick.count += increase.count;
    state->since_tick.latency_ns += increase.latency.sum;
    state->since_tick.gap_ns += increase.gap.sum;
    return KEEP_ENTRY;
}

/* The hash map may have a row for the same call and CPU, so this one's reading gets another key. */
static int64_t visit_quick_row(struct collector *collector, const void *index, const void *value)
{
    struct quick_row row = *(const struct quick_row *)value;

    (void)index;
    row.key.cpu = ANY_CPU - 1 - row.key.cpu;
    visit_row(collector, &row.key, &row.figures);
    return KEEP_ENTRY;
}

static void add_thread(struct step *step, const void *thread_calls)
{
    const struct thread_calls *record = thread_calls;
    struct syscall_counters *counters = &step_process(step, record->header.process)->counters.calls;

    value_add(&counters->syscalls, (int64_t)record->calls);
    value_add(&counters->syscall_errors, (int64_t)record->errors);
}

static void event(void *self, struct step *step, const struct event_header *header, size_t size)
{
    (void)self, (void)size;
    add_thread(step, header);
}

static void collect(void *self, struct collector *collector)
{
    struct error error;

    (void)self;
    if (hooks_sweep(collector, MAP_CALLS, visit_row, &error) == 0 &&
        hooks_sweep(collector, MAP_QUICK_ROWS, visit_quick_row, &error) == 0 &&
        hooks_visit_threads(collector, add_thread, &error) == 0)
        return;
    STEPS_FOR_EACH (step, collector, LAYER_SYSCALLS)
        step_blind_spot(step, "Figures for system calls are incomplete: %s.", error.text);
}

static void add_to_series(struct step *step, const char *metric, int64_t amount)
{
    if (amount > 0)
        series_spread(profile_job_series(step->profile, metric), step->previous_tick_us,
                      step->tick_us, amount);
}

static void tick(void *self, struct step *step)
{
    struct call_sums *sums = &step_calls(step)->since_tick;

    (void)self;
    add_to_series(step, "syscalls", sums->count);
    add_to_series(step, "syscall_latency_ns", sums->latency_ns);
    add_to_series(step, "syscall_gap_ns", sums->gap_ns);
    *sums = (struct call_sums){0};
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct syscall_totals *totals = &step->profile->totals.calls;

    (void)self, (void)error;
    LAYER_STATE(step, LAYER_SYSCALLS) = xcalloc(1, sizeof(struct step_calls));
    totals->mapped_bytes = 0;
    totals->syscall_latency_ns = totals->syscall_gap_ns = HISTOGRAM_EMPTY;
    return 0;
}

/* The last collection frees the step's entries in the kernel. */
static void step_end(void *self, struct step *step)
{
    HASH_FREE_ALL(step_calls(step)->calls);
    free(step_calls(step));
    collect(self, step->collector);
}

static void process_begin(void *self, struct step *step, struct process *process)
{
    (void)self, (void)step;
    record_zero(syscall_counters_columns, &process->counters.calls);
}

const struct layer_ops syscalls_layer = {
    .needs_layer = LAYER_SYSCALL_HOOKS,
    .step_begin = step_begin,
    .step_end = step_end,
    .process_begin = process_begin,
    .event = event,
    .collect = collect,
    .tick = tick,
};
