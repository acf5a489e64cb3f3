/* Who did the work. The same counters describe a process, a rank, a node and the whole job, and a
 * source fills each of those levels. */
#pragma once

#include "lib/profile/tables/io.h"
#include "lib/profile/tables/net.h"
#include "lib/profile/tables/node.h"
#include "lib/profile/tables/syscalls.h"
#include "lib/profile/tables/time.h"

// clang-format off
#define USAGE_COUNTER_COLUMNS(X) \
    X(INT, process_count, SUM, "", "Processes.") \
    X(SECONDS, cpu_user, SUM, "s", "CPU time in user mode.") \
    X(SECONDS, cpu_system, SUM, "s", "CPU time in the kernel.") \
    X(INT, max_rss_bytes, MAX, "B", "Peak resident memory of the largest process.") \
    X(INT, major_faults, SUM, "", "Page faults that waited for storage.") \
    X(INT, read_bytes, SUM, "B", "By the read family, sendfile and copy_file_range, on any descriptor.") \
    X(INT, write_bytes, SUM, "B", "By the write family, sendfile and copy_file_range, likewise.")

#define COUNTER_COLUMNS(X) \
    X(INLINE, usage, usage_counters, "", "") \
    X(INLINE, net, net_counters, "", "") \
    X(INLINE, io, io_counters, "", "") \
    X(INLINE, calls, syscall_counters, "", "")

#define TOTALS_COLUMNS(X) \
    X(INLINE, counters, counters, "", "") \
    X(NESTED, time, time_split, "", "Where the time of all ranks and scripts went.") \
    X(INLINE, calls, syscall_totals, "", "") \
    X(INT, packets, SUM, "", "Packets in an imported capture.") \
    X(INT, connections, SUM, "", "TCP connections in an imported capture.")

#define NODE_COLUMNS(X) \
    X(NODE, node, KEY, "", "Its name; each ? stands for any character in a group of nodes.") \
    X(INT, members, SUM, "", "Nodes summed in this row, once for each step.") \
    X(TIME, start, MIN, "s", "When the job began here.") \
    X(TIME, end, MAX, "s", "The latest moment covered here.") \
    X(INT, cpus, MAX, "", "CPUs given to the job here.") \
    X(INT, cores, MAX, "", "The cores that hold those CPUs.") \
    X(INT, memory_bytes, MAX, "B", "Memory given to the job here.") \
    X(INLINE, counters, counters, "", "") \
    X(INLINE, stats, node_stats, "", "")

#define LAUNCH_COLUMNS(X) \
    X(TEXT, launch, KEY, "", "One start of a parallel program, by srun or mpirun.") \
    X(TEXT, program, MIN, "", "The command name of its ranks.") \
    X(INT, size, MAX, "", "Its ranks.") \
    X(TIME, start, MIN, "s", "When its first rank began.") \
    X(TIME, end, MAX, "s", "The latest moment covered.") \
    X(SECONDS, suspended, MAX, "s", "The time between those for which it was suspended.") \
    X(HISTOGRAM, cpu_ns, SUM, "ns", "CPU time, a value for each rank.") \
    X(HISTOGRAM, compute_ns, SUM, "ns", "Compute time, likewise.") \
    X(HISTOGRAM, mpi_ns, SUM, "ns", "MPI time, likewise.") \
    X(HISTOGRAM, file_io_ns, SUM, "ns", "File I/O time, likewise.") \
    X(HISTOGRAM, file_bytes, SUM, "B", "File bytes read and written, likewise.")

#define RANK_COLUMNS(X) \
    X(TEXT, launch, KEY, "", "The launch.") \
    X(RANK, rank, KEY, "", "The rank, with its children; the first of a group of ranks.") \
    X(INT, members, SUM, "", "Ranks summed in this row.") \
    X(NODE, node, SAME, "", "Where it ran.") \
    X(TEXT, comm, SAME, "", "The command name of its busiest process.") \
    X(TIME, start, MIN, "s", "When it began.") \
    X(TIME, end, MAX, "s", "The latest moment covered.") \
    X(INLINE, counters, counters, "", "") \
    X(NESTED, time, time_split, "", "Where its time went.") \
    X(INLINE, placement, rank_placement, "", "")

#define PROCESS_COLUMNS(X) \
    X(NODE, node, KEY, "", "Where it ran.") \
    X(INT, pid, KEY, "", "Null in a row that sums the lighter processes of one name.") \
    X(TEXT, comm, KEY, "", "Its command name.") \
    X(TIME, start, KEY, "s", "When it began; tells apart processes that reuse a pid.") \
    X(TIME, end, MAX, "s", "When it ended.") \
    X(INT, parent_pid, SAME, "", "Its parent.") \
    X(TEXT, launch, SAME, "", "The launch that it belongs to.") \
    X(RANK, rank, SAME, "", "The rank that it belongs to; null for launchers and scripts.") \
    X(INLINE, counters, counters, "", "") \
    X(OPTIONAL, time, time_split, "", "Where its time went.") \
    X(OPTIONAL, asleep, sleep_causes, "", "Two of the things that its main thread slept for.")

#define SERIES_COLUMNS(X) \
    X(CHOICE, scope, KEY, "job|node|rank|mount", "What the row is about; other keys are null.") \
    X(NODE, node, KEY, "", "The node, or group of nodes.") \
    X(TEXT, launch, KEY, "", "The launch.") \
    X(RANK, rank, KEY, "", "The rank, or first of a group of ranks.") \
    X(TEXT, mount, KEY, "", "The mount point.") \
    X(TEXT, metric, KEY, "", "What is summed in each slot; its unit ends its name.") \
    X(SERIES, slots, SUM, "", "The amounts.")
// clang-format on

DECLARE_RECORD(usage_counters, USAGE_COUNTER_COLUMNS);
DECLARE_RECORD(counters, COUNTER_COLUMNS);
DECLARE_RECORD(totals, TOTALS_COLUMNS);
DECLARE_ROW(node_row, NODE_COLUMNS);
DECLARE_ROW(launch_row, LAUNCH_COLUMNS);
DECLARE_ROW(rank_row, RANK_COLUMNS);
DECLARE_ROW(process_row, PROCESS_COLUMNS);
DECLARE_ROW(series_row, SERIES_COLUMNS);

#define PROCESS_TABLES(X)      \
    X(nodes, node_row)         \
    X(node_outliers, node_row) \
    X(launches, launch_row)    \
    X(ranks, rank_row)         \
    X(rank_outliers, rank_row) \
    X(processes, process_row)  \
    X(series, series_row)

/* User and system time together. */
int64_t counters_cpu_us(const struct counters *counters);
