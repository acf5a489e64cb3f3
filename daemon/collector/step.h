/* A step on this node, with its processes and ranks, and how to find them. No lookup here changes
 * anything.
 *
 * A pointer to a process is valid until the layers' process_forget. Processes are freed only at the
 * end of a round, after the event loop has drained the ring, and with their step: never while one
 * of a layer's other hooks or timers runs. A pointer to a rank is valid until rank_forget, which
 * any drain of the ring may bring (events.h). */
#pragma once

#include <sys/types.h>

#include "daemon/collector/failure.h"
#include "daemon/collector/state.h"
#include "lib/profile/profile.h"
#include "lib/util/error.h"
#include "lib/wire/step_message.h"

enum {
    RANK_SCHEMES = 4,
    LAUNCH_NAME_BYTES = 32,
};

struct rank {
    struct rank_key {
        char launch[LAUNCH_NAME_BYTES];
        int64_t number;
    } key;
    int64_t launch_size;
    bool by_mpi_launcher; /* it was given the variables of Open MPI, PMIx or PMI */
    bool is_numbered;     /* a launcher's variables gave its number, not only Slurm */
    bool is_wrapper;      /* it turned out only to start other ranks, and is being removed */

    /* Measured for the rank as a whole. A sum over its processes would count a shell that waits
     * for its child as half of the time asleep. */
    struct time_split time;
    int64_t suspended_us;
    struct rank_placement placement;
    void *layer_state[LAYER_COUNT];

    /* The core's own. */
    size_t process_count;     /* those in memory; the rank goes with the last */
    struct rank_row *retired; /* the sum of its processes that were freed, or NULL */
    int64_t retired_comm_cpu_us;
    UT_hash_handle hh;
};

enum role {
    ROLE_WORK,     /* part of a rank, or of the step's script */
    ROLE_LAUNCHER, /* it starts ranks, and lasts as long as they do */
    ROLE_DAEMON,   /* it may start ranks, or only serve one MPI program that runs alone */
};

/* What a process inherits from its parent, to tell a new rank from a rank's child. */
struct lineage {
    bool known;                     /* false until a task's first exec */
    uint64_t schemes[RANK_SCHEMES]; /* a digest of each scheme's variables */
    enum role role;
    bool has_thread_variable; /* OMP_NUM_THREADS is set */
    uint64_t launcher;        /* identifies the nearest launcher above; 0 if none */
};

struct process {
    uint64_t id;
    int64_t pid, parent_pid; /* in the collector's PID namespace */
    char comm[COMM_BYTES];
    int64_t start_us, end_us; /* wall clock; the end is NONE while it runs */
    int64_t exec_us;          /* when it last began a program; 0 if it has not */
    bool awaits_exec;         /* a task that has yet to begin its first */
    struct rank *rank;        /* NULL for launchers and scripts; an exec may change it */

    struct counters counters;
    struct time_split time; /* for its own row only */
    struct sleep_causes asleep;
    void *layer_state[LAYER_COUNT];

    /* The core's own. */
    uint64_t usage[USAGE_FIGURES];
    uint64_t seen_in_scan; /* the collector's scan_count when it was last known to run */
    size_t end_order;      /* 1 for the first of its step to end, and so on */
    bool is_task;          /* Slurm started it */
    uint64_t parent_id;
    struct child_failure child_failure;
    struct lineage lineage;
    UT_hash_handle hh;
};

struct step {
    struct collector *collector;
    uint32_t id;   /* member.step */
    uint32_t slot; /* below STEP_SLOTS; a later step may reuse it */
    struct step_begin request;
    pid_t host_pid;  /* its slurmstepd, or `dcprof run`; 0 if outside our PID namespace */
    uint32_t layers; /* enum layer: requested, and working */
    bool ending;     /* the next part is its last */
    int64_t start_us, previous_tick_us, tick_us; /* wall clock */

    /* Cumulative; each full part starts as a copy. Keep its tables bounded with table_bound. */
    struct profile *profile;
    struct process *processes; /* by ID; walk it with HASH_ITER */
    struct process *remainder; /* gets the figures of unknown processes; not in `processes` */
    struct rank *ranks;
    void *layer_state[LAYER_COUNT];

    /* The core's own. */
    bool tracked; /* false if the process tracker did not load; then only some layers work */
    bool has_had_task;
    bool has_pmi;           /* Slurm serves PMI or PMIx to its tasks, as with srun --mpi */
    uint32_t chosen_layers; /* requested and applicable, with the internal ones */
    uint32_t inapplicable_layers;
    struct failure first_failure;      /* of its tasks, traced to the process that caused it */
    struct failure first_failed_task;  /* as the plugin reported it */
    volatile struct step_slot *shared; /* its entry in the BPF map `steps` */
    uint64_t drained_bytes;            /* of shared->queued_bytes */
    size_t ended_processes, running_processes;
    struct schedule *schedule;
    struct step *prev, *next;
};

/* NULL once the step has ended. */
struct step *step_find(const struct collector *collector, uint32_t id);
/* From `step` on, the first that has any of these layers on; NULL if none has. */
struct step *step_next_with(struct step *step, uint32_t layers);

#define STEPS_FOR_EACH(each, collector, layers)                                \
    for (struct step *each = step_next_with((collector)->steps, layers); each; \
         each = step_next_with(each->next, layers))

/* NULL if the process has been freed, or its fork was lost or is still in the ring (events.h). */
struct process *step_find_process(const struct step *step, uint64_t id);
/* The same with the step's `remainder` in place of NULL, so that its figures still count. */
struct process *step_process(const struct step *step, uint64_t id);

/* Adds a sentence to quality.blind_spots. */
void step_blind_spot(struct step *step, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
