/* What the time layer's programs share with the collector. */
#pragma once

#include "bpf/common/governor.h"
#include "bpf/common/member.h"

enum {
    LIBRARY_NAME_BYTES = 52,
    MAX_LIBRARY_PREFIXES = 1024,
    MAX_LIBRARIES = 4096,
    MAX_STEP_LIBRARIES = 256,
    MAX_USER_LIBRARIES = MAX_LIBRARIES - 2 * MAX_STEP_LIBRARIES,
    MAX_CLASSIFIED_SYSCALL = 511,
    CPU_MASK_WORDS = 16,
    LOGGED_SAMPLES = 64,
};

/* What a thread is doing, whether it runs or is blocked. */
enum activity {
    ACTIVITY_OWN, /* running: its own code; blocked: asleep */
    ACTIVITY_MPI,
    ACTIVITY_GPU,
    ACTIVITY_FILE,
    ACTIVITY_NETWORK,
    ACTIVITY_KERNEL, /* only while running */
    ACTIVITIES,
    /* Two kinds of sleep that are told apart from the rest. */
    ACTIVITY_TIMER = ACTIVITIES,
    ACTIVITY_CHILD,
    BLOCKED_ACTIVITIES,
};

enum library_kind {
    LIBRARY_OTHER,
    LIBRARY_PROGRAM,
    LIBRARY_KERNEL,
    LIBRARY_SYSTEM, /* works on behalf of its caller */
    LIBRARY_MPI,
    LIBRARY_FABRIC,
    LIBRARY_GPU,
    LIBRARY_OPENMP,
    LIBRARY_BLAS,
    LIBRARY_KINDS,
    NOT_CODE = LIBRARY_KINDS,
};

/* What a system call works on. */
enum call_object {
    CALL_ON_NOTHING,
    CALL_ON_FILE,
    CALL_ON_DESCRIPTOR, /* its first argument */
    CALL_ON_POLL_LIST,
    CALL_ON_SELECT_SET,
    CALL_ON_TIMER,
    CALL_ON_CHILD,
};

/* The key of the longest-prefix map from file names to kinds. */
struct library_prefix {
    __u32 bits;
    char name[LIBRARY_NAME_BYTES];
};

struct library_key {
    __u32 step;
    char name[LIBRARY_NAME_BYTES];
};

struct library_samples {
    __u64 samples;
    __u64 kind;
};

/* One for each step slot. */
struct time_step {
    __u64 unnamed_samples; /* in libraries beyond its quota */
    __u64 polled_task;     /* the address of the thread that is polled for suspension; or 0 */
    __u64 is_stopped_by_root;
    __u64 suspended_ns, last_suspended_ns; /* for how long in all, and when it was last seen so */
};

/* A thread that a timer found running. */
struct cpu_sample {
    __u64 process;
    __u64 timer_tick; /* the same on all CPUs for ticks that came together */
    __u32 step;
    __u32 weight_us : 30;
    __u32 is_main : 1;
    __u32 main_is_blocked : 1;
};

/* One for each CPU. The collector sets the first three each time that it restarts the timer. */
struct sample_log {
    __u64 started_ns, period_ns, first_tick;
    __u64 count; /* ever logged */
    struct cpu_sample samples[LOGGED_SAMPLES];
};

/* What the layer has cost one CPU. */
struct time_meter {
    struct hook_meter hooks;
    __u64 ticks, samples_ns;
    __u8 rest_of_cache_line[24];
};

/* How often a thread was found blocked, and in what, while the scheduler hooks were detached. */
struct off_cpu_samples {
    __u32 of[BLOCKED_ACTIVITIES];
    __u32 without_caller; /* those of them at a place where the hooks had never seen it block */
    __u32 unread_polls;   /* of those, the ones in a poll, whose descriptors cannot be read */
};

/* Samples are weighted by their period. All members are counts, so that code may treat it as an
 * array. */
struct thread_times {
    __u64 cpu_ns;
    /* The part of cpu_ns, and of the samples, that came in short bursts between two blocks. The
     * timer misses more than its share of those, so they are apportioned by their own samples. */
    __u64 burst_ns, burst_samples[ACTIVITIES];
    __u64 cpu_wait_ns;
    __u64 blocked_ns[BLOCKED_ACTIVITIES];
    __u64 samples[ACTIVITIES];
};

enum {
    THREAD_TIMES_WORDS = sizeof(struct thread_times) / sizeof(__u64)
};

/* What a thread has done since its last report: sent at each interval, as it exits, and as it
 * replaces a program that did some work. */
struct thread_report {
    struct event_header header;
    __u64 from_ns, to_ns;
    struct thread_times gained;
    /* Time blocked that is not in `gained`, as the hooks were detached, and how to apportion it. */
    __u64 unhooked_ns;
    struct off_cpu_samples off_cpu_samples;
    __u64 cpu_mask[CPU_MASK_WORDS];
    __u32 threads; /* in its process */
    __u8 is_main;
    __u8 is_busier_than_main; /* it has had more CPU time than the main thread */
    __u8 used_mpi_library, used_gpu_library;
    __u8 is_static; /* its program has no dynamic loader */
    __u8 is_before_exec;
};
