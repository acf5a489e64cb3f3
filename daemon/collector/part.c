#include "daemon/collector/part.h"

#include <math.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/rows.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/wire/pulse.h"

/* A rank's row while its processes are being summed. */
struct rank_sum {
    const struct rank *rank;
    struct rank_row *row;
    int64_t comm_cpu_us;
    UT_hash_handle hh;
};

void part_sum_totals(const struct step *step, struct totals *totals)
{
    record_copy(totals_columns, totals, &step->profile->totals);
    record_merge(counters_columns, &totals->counters, &step->remainder->counters);
    for (const struct process *process = step->processes; process; process = process->hh.next)
        record_merge(counters_columns, &totals->counters, &process->counters);
    for (const struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        record_merge(time_split_columns, &totals->time, &rank->time);
}

static void add_ranks(const struct step *step, struct profile *part)
{
    struct rank_sum *all = xcalloc(HASH_COUNT(step->ranks), sizeof *all);
    struct rank_sum *by_rank = NULL, *sum = all;

    for (const struct rank *rank = step->ranks; rank; rank = rank->hh.next, sum++) {
        sum->rank = rank;
        sum->comm_cpu_us = rank->retired_comm_cpu_us;
        sum->row =
            rank->retired ? table_copy_row(&part->ranks, rank->retired) : rows_new_rank(step, rank);
        HASH_ADD_PTR(by_rank, rank, sum);
    }
    for (const struct process *process = step->processes; process; process = process->hh.next) {
        HASH_FIND_PTR(by_rank, &process->rank, sum);
        if (sum)
            rows_add_to_rank(sum->row, &sum->comm_cpu_us, process, step->tick_us);
    }
    for (sum = by_rank; sum; sum = sum->hh.next)
        rows_add_rank(part, sum->rank, sum->row);
    HASH_CLEAR(hh, by_rank);
    free(all);
}

static bool did_anything(const struct process *process)
{
    const struct counters *counters = &process->counters;

    return process->usage[USAGE_RUN_NS] || counters->usage.process_count > 0 ||
           counters->usage.read_bytes > 0 || counters->usage.write_bytes > 0 ||
           counters->net.tcp_events > 0 || counters->net.tcp_tx_bytes > 0 ||
           counters->net.tcp_rx_bytes > 0 || counters->calls.syscalls > 0 ||
           counters->io.file_calls > 0;
}

static void add_processes(const struct step *step, struct profile *part)
{
    for (const struct process *process = step->processes; process; process = process->hh.next)
        rows_add_process(part, step, process);
    if (did_anything(step->remainder))
        rows_add_process(part, step, step->remainder);
}

static void add_node(const struct step *step, struct profile *part)
{
    struct node_row *node = profile_nodes(part, &(struct node_row){.node = step->request.node});

    node->start_us = step->start_us;
    node->end_us = step->tick_us;
    node->cpus = part->job.cpus;
    node->cores = part->job.cores;
    node->memory_bytes = part->job.memory_bytes;
    record_copy(counters_columns, &node->counters, &part->totals.counters);
}

static void add_losses(const struct step *step, struct profile *part)
{
    uint64_t lost = step->shared->lost_events;

    value_add(&part->quality.lost_events, lost);
    if (!lost)
        return;
    words_add(&part->quality.blind_spots,
              "The job made events faster than they could be listed. The totals of CPU time, bytes "
              "and connections include them; other figures may not.");
    TABLE_FOR_EACH (struct row, rank, &part->ranks)
        rank->lower_bound = true;
    TABLE_FOR_EACH (struct row, process, &part->processes)
        process->lower_bound = !process->other;
}

/* The step's elapsed time includes the overhead, so if that is a fraction s of it, the slowdown is
 * s / (1 - s). Fractions add up across layers, and slowdowns do not. */
void part_add_overhead(struct profile *part, const struct step *step, double cost_ns)
{
    const double largest_share = 0.9;
    double slowdown = fmax(part->quality.hooks.overhead_percent, 0) / 100;
    double share =
        slowdown / (1 + slowdown) + cost_ns / 1000 / (double)(step->tick_us - step->start_us);

    share = fmin(share, largest_share);
    part->quality.hooks.overhead_percent = 100 * share / (1 - share);
}

static struct profile *copy_for_pulse(const struct profile *profile)
{
    struct profile *pulse = profile_create();

    record_copy(profile_columns, pulse, profile);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        if (pulse_holds(profile, &profile->tables[i]))
            TABLE_FOR_EACH (const struct row, row, &profile->tables[i])
                table_insert(&pulse->tables[i], table_copy_row(&pulse->tables[i], row));
    return pulse;
}

static void label(struct profile *part, const struct step *step, const char *kind)
{
    text_set(&part->part.node, step->request.node);
    text_set(&part->part.kind, kind);
    part->job.updated_us = step->tick_us;
}

struct profile *part_build(struct step *step, enum part_kind kind)
{
    struct profile *part =
        kind == PART_PULSE ? copy_for_pulse(step->profile) : profile_copy(step->profile);

    label(part, step, part_kind_name(kind));
    part_sum_totals(step, &part->totals);
    add_node(step, part);
    if (kind != PART_PULSE) {
        add_ranks(step, part);
        add_processes(step, part);
    }
    if (kind == PART_FINAL)
        part->job.end_us = step->tick_us;
    LAYERS_CALL(fill, step, part, kind);
    add_losses(step, part);
    if (kind == PART_PULSE)
        pulse_drop_tables(part);
    return part;
}

struct profile *part_build_lost(const struct step *step, const char *reason)
{
    struct profile *part = profile_create();
    char *sentence = xasprintf("%s.", reason);

    record_copy(job_columns, &part->job, &step->profile->job);
    label(part, step, "lost");
    words_add(&part->quality.blind_spots, sentence);
    free(sentence);
    return part;
}
