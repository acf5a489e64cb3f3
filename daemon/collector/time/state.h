/* What the time layer keeps for each step, rank and process. */
#pragma once

#include "daemon/collector/time/concurrency.h"
#include "daemon/collector/time/split.h"
#include "daemon/collector/time/suspension.h"
#include "lib/util/alloc.h"

struct process_account {
    struct thread_merge threads;
    int64_t counted_until_us, lived_us, counted_cpu_ns;
    struct recent_reports { /* what its threads have reported since then */
        bool any, used_mpi_library, is_static;
        int64_t thread_count;
        __u64 cpu_mask[CPU_MASK_WORDS];
    } recent;
};

struct rank_account {
    struct process_merge processes;
    int64_t start_us, counted_until_us; /* NONE at first */
    int64_t reported_until_us;
    int64_t counted_us, cpu_ns; /* the time that its split covers, and its CPU time */
    int64_t thread_count;       /* of the processes that run at this tick */
    bool has_reports, used_mpi_library;

    /* Of its busiest process. */
    int64_t busiest_cpu_ns;
    int cpus;
    char comm[COMM_BYTES];
    bool is_static;
};

struct step_account {
    int machine_cpus;
    struct sample_counts brief; /* see thread_merge_add */
    int64_t doubtful_ns;        /* see doubtful_wait_ns */
    struct suspension suspension;
    struct rank script;     /* see script.h */
    struct buffer launches; /* the spans of ranks and launchers since the last tick */

    /* A job's oldest step on the node counts the CPUs that all of its steps keep busy. */
    struct concurrency concurrency, job_concurrency;
    struct step *oldest;
    int64_t oldest_since_us;
};

static inline struct step_account *step_account(const struct step *step)
{
    return LAYER_STATE(step, LAYER_TIME);
}

/* These two create the account on first use. */
static inline struct process_account *process_account(struct process *process)
{
    if (!LAYER_STATE(process, LAYER_TIME))
        LAYER_STATE(process, LAYER_TIME) = xcalloc(1, sizeof(struct process_account));
    return LAYER_STATE(process, LAYER_TIME);
}

static inline struct rank_account *rank_account(struct rank *rank)
{
    struct rank_account *account = LAYER_STATE(rank, LAYER_TIME);

    if (!account) {
        account = LAYER_STATE(rank, LAYER_TIME) = xcalloc(1, sizeof *account);
        account->start_us = account->counted_until_us = NONE;
    }
    return account;
}
