/* What the process programs tell the collector. */
#pragma once

#include "bpf/common/member.h"

enum {
    /* A process's ID is the time of its fork, with its pid in this many low bits. The collector
     * makes the IDs of Slurm's tasks, and puts 0 there. */
    PID_BITS = 22,
    MAX_VARIABLES = 17,
    VARIABLE_NAME_BYTES = 40,
};

enum process_event_type {
    PROCESS_FORK,
    PROCESS_EXEC,
    PROCESS_USAGE,
};

struct fork_event {
    struct event_header header;
    __u64 parent;
    __u64 time_ns;
    __u32 pid, parent_pid;
};

/* Enough of a rank variable's value to compare it, or to read it as a rank. */
struct variable {
    __u64 digest; /* 0 if it is not set */
    char head[8]; /* not NUL-terminated if the value is longer */
};

struct exec_event {
    struct event_header header;
    __u64 time_ns;
    char comm[COMM_BYTES];
    __u32 parent_pid;
    __u32 foreign; /* then there are no variables */
    struct variable variables[MAX_VARIABLES];
};

/* One thread's, at its exit or from the iterator. */
struct usage_event {
    struct event_header header;
    __u64 increase[USAGE_FIGURES];
    __u64 peak_rss_pages;
    __u64 end_ns;          /* 0 unless this ends the process */
    __s32 wait_status;     /* with end_ns */
    __u32 out_of_memory;   /* likewise: the kernel killed it for that */
    char comm[COMM_BYTES]; /* empty for a foreign thread, or one that counts as its ancestor */
};

/* The key of the map from a variable's name to its index in `variables`. */
struct variable_name {
    char text[VARIABLE_NAME_BYTES];
};
