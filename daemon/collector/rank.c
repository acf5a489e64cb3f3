#include "daemon/collector/rank.h"

#include <stdio.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/rank_identity.h"
#include "daemon/collector/rows.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    LEAST_MPI_US = 50000 /* a new rank can have some from before its exec, as a copy of mpirun */
};

static void free_rank(struct step *step, struct rank *rank)
{
    LAYERS_CALL(rank_forget, step, rank);
    if (rank->retired && rank->is_wrapper) {
        table_free_row(&step->profile->ranks, rank->retired);
    } else if (rank->retired) {
        record_merge(time_split_columns, &step->profile->totals.time, &rank->time);
        rows_add_rank(step->profile, rank, rank->retired);
        table_bound(&step->profile->ranks);
        table_bound(&step->profile->launches);
    }
    HASH_DEL(step->ranks, rank);
    record_clear(rank_placement_columns, &rank->placement);
    free(rank);
}

void rank_join(struct step *step, struct process *process, struct rank *rank)
{
    struct rank *left = process->rank;

    process->rank = rank;
    if (rank)
        rank->process_count++;
    if (left && --left->process_count == 0)
        free_rank(step, left);
}

static void join_by_key(struct step *step, struct process *process, const char *launch,
                        int64_t number, int64_t launch_size)
{
    struct rank_key key = {.number = number};
    struct rank *rank;

    snprintf(key.launch, sizeof key.launch, "%s", launch);
    HASH_FIND(hh, step->ranks, &key, sizeof key, rank);
    if (!rank) {
        rank = xcalloc(1, sizeof *rank);
        rank->key = key;
        record_init(time_split_columns, &rank->time);
        record_init(rank_placement_columns, &rank->placement);
        rank->launch_size = number + 1;
        rank->suspended_us = NONE;
        HASH_ADD(hh, step->ranks, key, sizeof key, rank);
    }
    /* In a heterogeneous job, rank numbers continue across components, and so give no size. */
    if (known(step->request.het_offset) && text_equal(launch, step->request.key.step))
        rank->launch_size = step->request.task_count;
    else
        rank->launch_size = value_max(rank->launch_size, launch_size);
    rank_join(step, process, rank);
}

void rank_assign_task(struct step *step, struct process *process, int64_t number)
{
    join_by_key(step, process, step->request.key.step, number, step->request.task_count);
}

static bool is_key(const struct rank_key *key, const char *launch, int64_t number)
{
    return key->number == number && text_equal(key->launch, launch);
}

/* Slurm numbers every task as a rank, but a task that starts ranks of its own (a shell, `time` or a
 * Python script around mpirun) is only a wrapper. Remove its rank, so that its processes and its
 * time count as the step's script. One that has spent time in MPI, and has peers, is a real rank.
 */
static void remove_wrapper(struct step *step, struct rank *rank)
{
    struct rank_key key = rank->key;

    if (rank->launch_size > 1 && rank->time.mpi_us > LEAST_MPI_US)
        return;
    rank->is_wrapper = true;
    for (struct process *process = step->processes; process; process = process->hh.next)
        if (process->rank == rank)
            process->rank = NULL;
    free_rank(step, rank);

    TABLE_FOR_EACH (struct series_row, row, &step->profile->series)
        if (is_key(&key, row->launch, row->rank))
            table_remove(&step->profile->series, row);
    TABLE_FOR_EACH (struct process_row, row, &step->profile->processes) {
        if (is_key(&key, row->launch, row->rank)) {
            text_set(&row->launch, NULL);
            row->rank = NONE;
        }
    }
}

static void join_identified(struct step *step, struct process *process,
                            const struct rank_identity *identity)
{
    struct rank *parent = process->rank;
    struct rank_key key = identity->key;

    /* A script that sets only RANK names no launch: the rank is part of the current one. */
    if (!key.launch[0])
        snprintf(key.launch, sizeof key.launch, "%s",
                 parent ? parent->key.launch : step->request.key.step);
    /* The process's old rank has started a rank, and is a wrapper, unless it is the same rank, or a
     * numbered one of the same launch. */
    if (parent && identity->is_numbered && !is_key(&parent->key, key.launch, key.number) &&
        !(parent->is_numbered && text_equal(parent->key.launch, key.launch)))
        remove_wrapper(step, parent);
    join_by_key(step, process, key.launch, key.number, identity->launch_size);
    process->rank->is_numbered |= identity->is_numbered;
}

void rank_assign(struct step *step, struct process *process, const struct variable variables[])
{
    struct rank_identity identity;
    enum rank_verdict verdict = rank_identify(process, variables, &identity);

    if (process->is_task)
        step->has_pmi |=
            variables[VARIABLE_PMIX_RANK].digest || variables[VARIABLE_PMI_RANK].digest;
    if (process->rank && process->lineage.role == ROLE_LAUNCHER)
        remove_wrapper(step, process->rank);
    if (verdict == RANK_LAUNCHER)
        rank_join(step, process, NULL);
    else if (verdict == RANK_NEW)
        join_identified(step, process, &identity);
    if (process->rank &&
        (variables[VARIABLE_OMPI_RANK].digest || variables[VARIABLE_PMIX_RANK].digest ||
         variables[VARIABLE_PMI_RANK].digest))
        process->rank->by_mpi_launcher = true;
}

void rank_keep_figures(struct step *step, const struct process *process)
{
    struct rank *rank = process->rank;

    if (!rank->retired)
        rank->retired = rows_new_rank(step, rank);
    rows_add_to_rank(rank->retired, &rank->retired_comm_cpu_us, process, process->end_us);
}
