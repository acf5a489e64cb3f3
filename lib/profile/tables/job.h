/* What ran, and how far its profile can be trusted. */
#pragma once

#include "lib/profile/table.h"
#include "lib/profile/tables/syscalls.h"

// clang-format off
#define TASK_FAILURE_COLUMNS(X) \
    X(TIME, time, MIN, "s", "When the process that failed ended, by its node's clock.") \
    X(INT, rank, MIN, "", "Its rank; null for a script.") \
    X(TEXT, signal, MIN, "", "The signal that ended it; null if it exited.") \
    X(INT, exit_code, MIN, "", "Its exit code; 128 + N after signal N.")

#define ENDING_FACTS_COLUMNS(X) \
    X(CHOICE, slurm_state, MAX, "running|" SLURM_REASONS, \
      "What Slurm's controller said as the tasks ended; null if it was not asked, or was silent.") \
    X(TIME, signalled, MIN, "s", "When Slurm first sent its tasks SIGINT, SIGTERM or SIGKILL.") \
    X(BOOL, killed, MAX, "", "Slurm's signals were those with which it ends a step.") \
    X(BOOL, may_be_mpi_abort, MAX, "", \
      "It was a SIGKILL to MPI ranks, which Slurm sends for MPI_Abort and for scancel JOB.STEP alike.") \
    X(BOOL, out_of_memory, MAX, "", "The kernel killed one of its processes for lack of memory.") \
    X(EARLIEST, first_failure, task_failure, "", "The first task to fail, unless Slurm killed it.")

#define JOB_COLUMNS(X) \
    X(TEXT, cluster, MIN, "", "Slurm's ClusterName.") \
    X(INT, id, MIN, "", "The job ID; each element of an array has its own.") \
    X(TEXT, step, MIN, "", "The step, such as 0 or batch; null when steps are merged.") \
    X(TEXT, run, MIN, "", "Tells apart runs that reuse a job and step ID.") \
    X(INT, restart_count, MAX, "", "How often the job had been requeued.") \
    X(INT, array_job_id, MIN, "", "The array that the job belongs to.") \
    X(INT, array_task_id, MIN, "", "Its index in that array.") \
    X(INT, het_job_id, MIN, "", "The heterogeneous job that it belongs to.") \
    X(INT, het_offset, MIN, "", "Its component of that job.") \
    X(INT, het_size, MAX, "", "How many components that job has.") \
    X(INT, uid, MIN, "", "The owner.") \
    X(TEXT, user, MIN, "", "The owner's name.") \
    X(TEXT, name, MIN, "", "The job's name.") \
    X(TEXT, partition, MIN, "", "Its partition.") \
    X(TEXT, account, MIN, "", "Its account.") \
    X(TIME, start, MIN, "s", "When the first node began.") \
    X(TIME, end, MAX, "s", "When the last node ended; null while it runs.") \
    X(TIME, updated, MAX, "s", "The latest moment that the profile covers.") \
    X(TIME, tables_updated, MIN, "s", \
      "While it runs, the moment that its oldest tables reach to; the totals may be newer.") \
    X(INT, exit_code, MAX, "", "The highest of the tasks; 128 + N after signal N.") \
    X(CHOICE, outcome, MAX, JOB_OUTCOMES, "How it ended; null while it runs, or where unknown.") \
    X(TEXT, signal, MIN, "", "The signal that ended the first task to fail, such as SIGSEGV.") \
    X(INT, failed_rank, MIN, "", "The first rank to fail.") \
    X(INT, failed_exit_code, MIN, "", "That task's exit code; exit_code may be a later victim's.") \
    X(OPTIONAL, ending, ending_facts, "", "What a step's nodes saw, from which those four follow.") \
    X(INT, failed_steps, SUM, "", "In a merged job, the srun steps that ended other than well.") \
    X(SECONDS, suspended, MAX, "s", "Time stopped by Slurm, which no share or finding includes.") \
    X(TEXT, node_list, MIN, "", "The step's nodes, as Slurm writes them.") \
    X(INT, node_count, MAX, "", "Nodes.") \
    X(INT, allocated_nodes, MAX, "", "The nodes of the allocation; only a batch step tells.") \
    X(BOOL, own_allocation, MIN, "", \
      "It is all of its job: an srun that made the allocation, and no step of a script.") \
    X(INT, task_count, MAX, "", "Tasks, or the ranks of the largest launch.") \
    X(INT, cpus, SUM, "", "CPUs given, on the nodes that reported.") \
    X(INT, cores, SUM, "", "The cores that hold those CPUs; fewer where Slurm counts threads.") \
    X(INT, cpus_per_task, MAX, "", "As asked for; in a merged job, by its batch script if any.") \
    X(INT, gpus, SUM, "", "GPUs given, likewise.") \
    X(INT, memory_bytes, SUM, "B", "Memory given, likewise.") \
    X(BOOL, memory_per_cpu, MAX, "", "The job's memory is given per CPU, as by --mem-per-cpu.") \
    X(INT, memory_ceiling_bytes, DERIVED, "B", \
      "In a merged job, the most that a node held; without cgroups, concurrent steps' peaks summed.") \
    X(SECONDS, time_limit, MAX, "s", "The time requested.")

#define PART_COLUMNS(X) \
    X(TEXT, node, SAME, "", "The node that made this part.") \
    X(INT, round, SAME, "", "Rises with each part of that node and run.") \
    X(CHOICE, kind, SAME, "pulse|checkpoint|lost|final", \
      "A pulse holds only running totals; lost says that no final part will come.")

#define QUALITY_COLUMNS(X) \
    X(CHOICE, gather, MAX, "local|mpi|direct", \
      "How the parts reached the server; direct if any had to go around MPI.") \
    X(WORDS, layers, SUM, "", "Layers that were measured, on at least one node and step.") \
    X(WORDS, layers_off, SUM, "", "Layers that were not, on at least one node and step.") \
    X(WORDS, missing_nodes, SUM, "", "Nodes whose final part has not arrived.") \
    X(INT, missing_node_count, SUM, "", "How many, named or not, summed over steps.") \
    X(INT, lost_events, SUM, "", "Events that were dropped before they were counted.") \
    X(INT, skipped_lines, SUM, "", "Lines of an imported log that could not be read.") \
    X(INT, skipped_packets, SUM, "", "Captured packets that may hold TCP but could not be read.") \
    X(INT, skipped_calls, SUM, "", "Calls in an strace log whose file or bytes could not be read.") \
    X(BOOL, hidden_mpi, MAX, "", "Some ranks' MPI may be linked statically, and count as computing.") \
    X(INLINE, hooks, hook_quality, "", "") \
    X(WORDS, blind_spots, SUM, "", "What is known not to have been seen, a sentence each.")

#define STEP_COLUMNS(X) \
    X(TEXT, step, KEY, "", "The step.") \
    X(TEXT, run, KEY, "", "Its run.") \
    X(TEXT, name, SAME, "", "Its name.") \
    X(CHOICE, state, MAX, PROFILE_STATES, "As the profile's state.") \
    X(TIME, start, MIN, "s", "When it began.") \
    X(TIME, end, MAX, "s", "When it ended.") \
    X(INT, exit_code, MAX, "", "The highest of its tasks.") \
    X(CHOICE, outcome, MAX, JOB_OUTCOMES, "How it ended.") \
    X(TEXT, signal, SAME, "", "The signal that ended its first task to fail.") \
    X(INT, failed_rank, SAME, "", "Its first rank to fail.") \
    X(INT, failed_exit_code, SAME, "", "That task's exit code.") \
    X(SECONDS, suspended, MAX, "s", "Time stopped by Slurm.") \
    X(INT, node_count, MAX, "", "Its nodes.") \
    X(INT, task_count, MAX, "", "Its tasks.") \
    X(INT, peak_memory_bytes, MAX, "B", "Its peak memory on any node.")
// clang-format on

#define PROFILE_STATES "complete|partial|running"
#define SLURM_REASONS "out_of_memory|cancelled|timeout|preempted|node_failure"
#define JOB_OUTCOMES "completed|failed|signal|" SLURM_REASONS

DECLARE_RECORD(task_failure, TASK_FAILURE_COLUMNS);
DECLARE_RECORD(ending_facts, ENDING_FACTS_COLUMNS);
DECLARE_RECORD(job, JOB_COLUMNS);
DECLARE_RECORD(part, PART_COLUMNS);
DECLARE_RECORD(quality, QUALITY_COLUMNS);
DECLARE_ROW(step_row, STEP_COLUMNS);

/* An outcome's place in JOB_OUTCOMES, where the later outranks the earlier; -1 if it is none of
 * them. */
int outcome_order(const char *outcome);
/* Whether it has ended, and is known not to have completed. */
bool outcome_is_bad(const char *outcome);

#define JOB_TABLES(X) X(steps, step_row)
