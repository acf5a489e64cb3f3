/* What the collector and all BPF programs share. A member is a thread that belongs to a step. */
#pragma once

#include <linux/types.h>

enum {
    /* A step's ID is never 0 and never reused. Its slot, for arrays, is the ID modulo this. */
    STEP_SLOTS = 1024,
    EVENT_RING_BYTES = 1 << 20,
    COMM_BYTES = 16,
    METERED_CPUS = 1024, /* any more share their meters */
};

/* What the kernel counts for each thread by itself. */
enum usage_figure {
    USAGE_PROCESSES,
    USAGE_RUN_NS,
    USAGE_USER_TICKS_NS,
    USAGE_SYSTEM_TICKS_NS,
    USAGE_MAJOR_FAULTS,
    USAGE_READ_BYTES,
    USAGE_WRITE_BYTES,
    USAGE_FIGURES,
};

/* The task storage of each thread of a step. Only the process programs write it. */
struct member {
    /* Never 0 and never reused; it survives exec. step_process gives its pid, name and rank. */
    __u64 process;
    __u32 step;
    /* It runs with other credentials than the job's, or has yet to exec: record no detail. */
    __u8 foreign;
    /* It has no process of its own in the profile, because it is foreign or came beyond the step's
     * quota. `process` is then that of its nearest ancestor that has one. */
    __u8 counts_as_ancestor;
    __u64 reported[USAGE_FIGURES];
};

/* The maps that all steps share. So that no job can crowd out another, each step and each user has
 * a quota in each. The BPF programs charge it, and whoever deletes an entry releases it. */
enum shared_table {
    SHARED_EVENT_BYTES,
    SHARED_SOCKETS,
    SHARED_OFF_CPU_THREADS,
    SHARED_LIBRARIES,
    SHARED_USES,
    SHARED_CALL_ROWS,
    SHARED_NON_FILE_IO,
    SHARED_TABLES,
};

/* In entries; for the ring of events, in bytes. */
struct quota_usage {
    __s64 of[SHARED_TABLES];
};

/* The evidence of how a step ended. Times are those of bpf_ktime_get_ns, and 0 for never. */
struct ending_marks {
    __u32 slurm_pid; /* the step's slurmstepd, in the collector's PID namespace */
    __u32 out_of_memory;
    __u64 kill_signal;                  /* the one at killed_ns */
    __u64 signalled_ns, killed_ns;      /* the first of each, from slurmstepd */
    __u64 interrupted_ns, continued_ns; /* the last of each */
    __u64 last_task_end_ns;
};

struct step_slot {
    __u32 id; /* 0 once the step has ended, though its tasks may live on */
    __u32 uid, gid;
    __u32 layers; /* enum layer: those that are on */
    __u32 full;   /* it has as many processes as it may */
    __u32 user;   /* its index in `users` */
    struct quota_usage quota_used;
    __u64 lost_events;
    __u64 queued_bytes; /* all that it has ever put in the ring */
    /* Usage that did not fit in the ring. It counts in the step's totals, but for no process. */
    __u64 spilled[USAGE_FIGURES];
    __u64 spilled_rss_pages;
    struct ending_marks ending;
};

/* The start of every record in the shared ring. */
struct event_header {
    __u64 process;
    __u32 step;
    __u16 layer; /* enum layer; 0 for the process programs */
    __u16 type;  /* the layer's own */
};
