/* From what threads report to the split of a process's or a rank's wall time.
 *
 * Each interval, one leads: the main thread in a process, the busiest process in a rank. Its time
 * counts in full. The others count only in the time that it leaves asleep, and what remains is
 * sleep. So shares add up to wall time, and idle helpers weigh nothing. */
#pragma once

#include "bpf/time.h"
#include "lib/profile/tables/time.h"

/* All but sleep. Waits are kept apart because an idle helper waits for ever. */
struct busy_time {
    struct time_split work;  /* on a CPU, waiting for one, or blocked on files */
    struct time_split waits; /* blocked in MPI, a GPU library or the network */
};

struct sample_counts {
    __u64 of[ACTIVITIES];
};

/* `{0}` is a new one, here and below. */
struct process_clock {
    struct thread_times main, others; /* since the last settlement */
    struct sample_counts history, burst_history;
    int64_t cpu_ns;
};

struct rank_clock {
    struct busy_time lead, others; /* since the last settlement */
    bool lead_is_brief;
    int64_t lead_weight;
};

/* `brief` is the step's pool of samples from processes too brief to be sure of a sample of their
 * own. It apportions the CPU time of those that got none. */
void process_clock_add(struct process_clock *clock, const struct thread_report *report,
                       struct sample_counts *brief);
/* The part of a leading thread's waits whose kind is a guess: no glance found the thread blocked,
 * one of its libraries may have asked for the wait, or it was a poll. */
int64_t doubtful_wait_ns(const struct thread_report *report);
/* Ends an interval in which the process lived for `wall_us`. */
struct busy_time process_clock_settle(struct process_clock *clock, int64_t wall_us,
                                      const struct sample_counts *brief);

/* One process's interval. `is_brief`: it began or ended in it, and so is no idle helper. */
void rank_clock_add(struct rank_clock *clock, const struct busy_time *busy, int64_t total_cpu_ns,
                    bool is_brief);
struct busy_time rank_clock_settle(struct rank_clock *clock, int64_t wall_us);

/* Adds an interval to a split that then covers `lifetime_us`. Returns what each share gained. */
struct time_split split_extend(struct time_split *split, const struct busy_time *busy,
                               int64_t lifetime_us);
