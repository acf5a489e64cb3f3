/* From what threads report to the split of a process's or a rank's wall time.
 *
 * Threads run side by side, so their times cannot simply be added up. In each interval one of them
 * is the leader: the main thread in a process, the busiest process in a rank. Its time counts in
 * full. The others, its followers, count only in the time that it leaves asleep, and once for the
 * moments at which several worked. What remains is sleep. So the shares add up to wall time, and
 * idle helper threads change nothing. */
#pragma once

#include "bpf/time/time.h"
#include "daemon/collector/time/spans.h"
#include "lib/profile/tables/time.h"

/* All but sleep. Waits are kept apart because an idle helper waits for ever. */
struct busy_time {
    struct time_split work;  /* on a CPU, waiting for one, or blocked on files */
    struct time_split waits; /* blocked in MPI, a GPU library or the network */
};

struct sample_counts {
    __u64 of[ACTIVITIES];
};

/* The time that samples stand for, counted once for each timer tick. */
struct sampled_time {
    uint64_t latest;
    int64_t time_us;
};

struct busy_bounds {
    struct busy_bound all_work, others_work, others_waits;
};

/* Merges a process's threads. `{0}` is a new one, here and below. */
struct thread_merge {
    struct process_interval { /* since the last thread_merge_finish */
        struct thread_times main, others;
        struct busy_bounds bounds;
        struct sampled_time running;  /* any thread ran */
        struct sampled_time covering; /* another ran while the main one was blocked */
        int64_t others_sampled_us;
        /* Sleep that may have been on a lock; of each follower, at most as much as it worked. */
        int64_t others_locked_us;
    } interval;
    struct sample_counts history, burst_history;
    int64_t cpu_ns;
};

/* What a process did in one interval. */
struct process_time {
    struct time_span span;
    struct busy_time busy;
    struct sleep_causes asleep;
    int64_t sampled_us; /* the timer ticks at which it ran */
    bool is_brief;      /* it began or ended in the interval, and so is no idle helper */
};

/* Merges a rank's processes, for one interval. */
struct process_merge {
    struct process_time lead;
    int64_t lead_weight;
    struct busy_time others;
    int64_t others_locked_us; /* as for threads */
    struct busy_bounds bounds;
    struct sampled_time running;  /* any process ran */
    int64_t processes_sampled_us; /* the same, once for each process */
    int64_t threads_sampled_us;   /* and once for each thread */
};

/* Samples come in the order of their timer ticks. `rank` may be NULL. */
void merges_add_sample(struct thread_merge *process, struct process_merge *rank,
                       const struct cpu_sample *sample);

/* `brief` is the step's pool of samples from processes too brief to be sure of a sample of their
 * own. It apportions the CPU time of those that got none. */
void thread_merge_add(struct thread_merge *merge, const struct thread_report *report,
                      struct sample_counts *brief);
/* The part of a leading thread's waits whose kind is a guess: no sample found the thread blocked,
 * one of its libraries may have asked for the wait, or it was a poll. */
int64_t doubtful_wait_ns(const struct thread_report *report);
/* Ends an interval in which the process lived for `span`; `wall_us` is that less any suspension.
 * `cpus`, here and below, is how many it may run on; 0 if that is not known. */
struct process_time thread_merge_finish(struct thread_merge *merge, struct time_span span,
                                        int64_t wall_us, int cpus,
                                        const struct sample_counts *brief);

void process_merge_add(struct process_merge *merge, const struct process_time *process,
                       int64_t total_cpu_ns);
struct busy_time process_merge_finish(struct process_merge *merge, int64_t wall_us, int cpus);

/* Cuts waits, and then time blocked on files, until it takes no more than `limit_us`. */
void busy_time_limit(struct busy_time *busy, int64_t limit_us);

/* Adds an interval to a split that then covers `lifetime_us`. Returns what each share gained; sleep
 * may have lost a little. */
struct time_split split_extend(struct time_split *split, const struct busy_time *busy,
                               int64_t lifetime_us);
