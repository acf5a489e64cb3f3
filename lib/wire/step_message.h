/* What the plugin tells the collector. Each step has one SOCK_SEQPACKET connection to
 * STEP_SOCKET_NAME in the site's run_dir, for root only, and each message is one packet.
 *
 *   STEP_BEGIN -> reply     TASK_BEGIN + pidfd -> reply     TASK_END
 *   SIGNAL_QUERY -> reply, on a few nodes     STEP_END
 *
 * A connection that closes also ends its step. Text is NUL-terminated, and -1 means unknown. */
#pragma once

#include <stdint.h>

#include "lib/wire/layer_table.h"

#define STEP_SOCKET_NAME "collector.sock"

enum {
    STEP_PROTOCOL_VERSION = 2
};

enum step_message_type {
    STEP_BEGIN = 1,
    TASK_BEGIN,
    TASK_END,
    STEP_END,
    STEP_REPLY,
    SIGNAL_QUERY, /* only a header */
};

struct step_header {
    uint32_t version;
    uint32_t type;
};

/* The nodes of a step agree on this, whatever their clocks say. */
struct run_key {
    char cluster[64];
    char step[32]; /* "0", "batch", "interactive"; "0+1" in a heterogeneous step */
    char run[48];  /* letters, digits and `-_.` */
    uint32_t uid;
    uint32_t job_id;
};

struct step_begin {
    struct step_header header;
    struct run_key key;
    uint32_t layers; /* enum layer */
    uint32_t exact;
    int64_t interval_us;
    int64_t gid;
    int64_t restart_count;
    int64_t array_job_id, array_task_id;
    int64_t het_job_id, het_offset, het_size;
    int64_t own_allocation;         /* 1 if the step's srun made the allocation, else 0 */
    int64_t node_count, task_count; /* of the whole step */
    int64_t allocated_nodes;        /* of the job; sent by the batch step only */
    int64_t node_cpus, node_gpus;   /* given to the step on this node */
    int64_t node_memory_bytes;      /* likewise */
    int64_t node_cores;             /* those that hold its CPUs */
    int64_t cpus_per_task;
    int64_t memory_per_cpu; /* 1 if the job's memory is given per CPU, 0 if per node */
    int64_t time_limit_s;
    char node[64]; /* Slurm's NodeName */
    char user[64], name[256], partition[64], account[64];
    char node_list[16384]; /* a hint from the user's environment; empty if too long */
};

/* Sent before the task execs, with a pidfd for it as SCM_RIGHTS. */
struct task_begin {
    struct step_header header;
    int64_t rank; /* Slurm's global task ID; -1 for a batch script or an interactive shell */
};

struct task_end {
    struct step_header header;
    int64_t rank;
    int64_t wait_status;
};

/* What Slurm's controller said of the step, once its tasks had ended. */
enum slurm_state {
    SLURM_STATE_UNKNOWN, /* it was not asked, or did not answer */
    SLURM_STATE_RUNNING, /* it has no reason to end the step */
    SLURM_STATE_OUT_OF_MEMORY,
    SLURM_STATE_CANCELLED,
    SLURM_STATE_TIMEOUT,
    SLURM_STATE_PREEMPTED,
    SLURM_STATE_NODE_FAILURE,
};

struct step_end {
    struct step_header header;
    uint32_t slurm_state;
};

struct step_reply {
    struct step_header header;
    char refusal[256];       /* why the step is not profiled; empty when it is */
    uint32_t is_unsignalled; /* to SIGNAL_QUERY: Slurm is known not to have signalled its tasks */
};
