#include "daemon/collector/rows.h"

#include "lib/util/text.h"

void rows_add_process(struct profile *profile, const struct step *step,
                      const struct process *process)
{
    struct process_row *row = table_new_row(&profile->processes);

    row->row.other = process == step->remainder;
    if (!row->row.other) {
        text_set(&row->node, step->request.node);
        text_set(&row->comm, process->comm[0] ? process->comm : NULL);
        row->pid = process->pid;
        row->parent_pid = process->parent_pid;
        row->start_us = process->start_us;
        row->end_us = process->end_us;
    }
    if (process->rank) {
        text_set(&row->launch, process->rank->key.launch);
        row->rank = process->rank->key.number;
    }
    record_copy(counters_columns, &row->counters, &process->counters);
    row->time = process->time;
    row->asleep = process->asleep;
    table_insert(&profile->processes, row);
}

struct rank_row *rows_new_rank(const struct step *step, const struct rank *rank)
{
    struct rank_row *row = table_new_row(&step->profile->ranks);

    text_set(&row->launch, rank->key.launch);
    text_set(&row->node, step->request.node);
    row->rank = rank->key.number;
    return row;
}

void rows_add_to_rank(struct rank_row *row, int64_t *comm_cpu_us, const struct process *process,
                      int64_t now_us)
{
    int64_t cpu_us = counters_cpu_us(&process->counters);

    if (process->comm[0] && (!row->comm || cpu_us > *comm_cpu_us)) {
        text_set(&row->comm, process->comm);
        *comm_cpu_us = cpu_us;
    }
    row->start_us = value_min(row->start_us, process->start_us);
    row->end_us = value_max(row->end_us, known(process->end_us) ? process->end_us : now_us);
    record_merge(counters_columns, &row->counters, &process->counters);
}

void rows_add_rank(struct profile *profile, const struct rank *rank, struct rank_row *row)
{
    struct launch_row *launch =
        profile_launches(profile, &(struct launch_row){.launch = rank->key.launch});

    launch->size = value_max(launch->size, rank->launch_size);
    launch->start_us = value_min(launch->start_us, row->start_us);
    launch->end_us = value_max(launch->end_us, row->end_us);
    launch->suspended_us = value_max(launch->suspended_us, rank->suspended_us);
    if (text_compare(row->comm, launch->program) < 0)
        text_set(&launch->program, row->comm);

    row->time = rank->time;
    record_copy(rank_placement_columns, &row->placement, &rank->placement);
    table_insert(&profile->ranks, row);
}
