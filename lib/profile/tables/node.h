/* What the nodes did. Node-wide figures include every other job on the node. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define PRESSURE_COLUMNS(X) \
    X(SECONDS, cpu, SUM, "s", "Time in which some task waited for a CPU.") \
    X(SECONDS, memory, SUM, "s", "In which some task waited for memory to be reclaimed.") \
    X(SECONDS, io, SUM, "s", "In which some task waited for I/O.")

#define CGROUP_COLUMNS(X) \
    X(SECONDS, cpu, SUM, "s", "CPU time.") \
    X(INT, memory_bytes, MAX, "B", "Memory at the last sample, without page cache.") \
    X(INT, memory_limit_bytes, MAX, "B", "The least limit on it and its ancestors; null if none.") \
    X(OPTIONAL, pressure, pressure, "", "Stalls of the step's tasks; cgroup v2 only.")

#define STEP_RESOURCE_COLUMNS(X) \
    X(INT, peak_memory_bytes, MAX, "B", "The step's or job's peak memory here, without page cache.") \
    X(INT, job_peak_memory_bytes, MAX, "B", \
      "That of all the job's steps together, by the kernel's count; null without a cgroup.") \
    X(INT, huge_page_bytes, MAX, "B", "Its peak in hugetlb pages, where --mem does not limit them.") \
    X(INT, page_cache_bytes, SUM, "B", "File data that it brought into the page cache.") \
    X(INT, kernel_cache_bytes, MAX, "B", \
      "The most that the job had in the kernel's caches of names, inodes and blocks; in no peak.") \
    X(SECONDS, throttled, SUM, "s", "Time for which its CPU quota held it back.") \
    X(INT, oom_kills, SUM, "", "Its processes that were killed for lack of memory.") \
    X(INT, oom_allocated_bytes, MAX, "B", "The most that one of those had allocated, touched or not.") \
    X(OPTIONAL, cgroup, cgroup_figures, "", "From the step's own cgroup, where Slurm makes one.")

#define NODE_WIDE_COLUMNS(X) \
    X(SECONDS, elapsed, SUM, "s", "The time that these figures cover.") \
    X(SECONDS, cpu_user, SUM, "s", "CPU time in user mode: vmstat's us.") \
    X(SECONDS, cpu_system, SUM, "s", "In the kernel and interrupts: sy.") \
    X(SECONDS, cpu_idle, SUM, "s", "Idle: id.") \
    X(SECONDS, cpu_iowait, SUM, "s", "Idle with I/O pending: wa.") \
    X(SECONDS, cpu_steal, SUM, "s", "Taken by the hypervisor: st.") \
    X(INT, interrupts, SUM, "", "Interrupts: in.") \
    X(INT, context_switches, SUM, "", "Context switches: cs.") \
    X(INT, block_in_bytes, SUM, "B", "Read from block devices: bi.") \
    X(INT, block_out_bytes, SUM, "B", "Written to them: bo.") \
    X(INT, swap_in_bytes, SUM, "B", "Swapped in: si.") \
    X(INT, swap_out_bytes, SUM, "B", "Swapped out: so.") \
    X(INT, runnable, MAX, "", "Runnable tasks at the last sample: r.") \
    X(INT, blocked, MAX, "", "Tasks waiting for I/O, likewise: b.") \
    X(INT, swap_used_bytes, MAX, "B", "Swap in use, likewise: swpd.") \
    X(INT, total_bytes, MIN, "B", "All of its memory.") \
    X(INT, free_bytes, MIN, "B", "Free memory, likewise: free.") \
    X(INT, buffer_bytes, MAX, "B", "Buffers, likewise: buff.") \
    X(INT, cache_bytes, MAX, "B", "Page cache, likewise: cache.") \
    X(INT, available_bytes, MIN, "B", "Memory that could be had without swapping, likewise.") \
    X(OPTIONAL, pressure, pressure, "", "Stalls of any task on the node.")

#define NODE_STATS_COLUMNS(X) \
    X(INLINE, step, step_resources, "", "") \
    X(OPTIONAL, node_wide, node_wide, "", "The whole node, other jobs included.")

#define DEVICE_COLUMNS(X) \
    X(NODE, node, KEY, "", "The node.") \
    X(CHOICE, kind, KEY, "disk|interface|infiniband|efa|slingshot|lustre|nfs", "What it is.") \
    X(TEXT, name, KEY, "", "The device, port or mount.") \
    X(BOOL, active, MAX, "", "A port's link was up.") \
    X(INT, in_bytes, SUM, "B", "Received or read, node-wide.") \
    X(INT, out_bytes, SUM, "B", "Sent or written, node-wide.") \
    X(INT, errors, SUM, "", "Errors and drops, node-wide.") \
    X(INT, in_operations, SUM, "", "Packets received or read requests, node-wide.") \
    X(INT, out_operations, SUM, "", "Packets sent or write requests, node-wide.") \
    X(SECONDS, busy, SUM, "s", "Time in which a disk had requests in flight.") \
    X(INT, transmit_waits, SUM, "", "Ticks in which a port had data and could not send: congestion.")
// clang-format on

DECLARE_RECORD(pressure, PRESSURE_COLUMNS);
DECLARE_RECORD(cgroup_figures, CGROUP_COLUMNS);
DECLARE_RECORD(step_resources, STEP_RESOURCE_COLUMNS);
DECLARE_RECORD(node_wide, NODE_WIDE_COLUMNS);
DECLARE_RECORD(node_stats, NODE_STATS_COLUMNS);
DECLARE_ROW(device_row, DEVICE_COLUMNS);

/* The series of memory in use, as for peak_memory_bytes: bytes times seconds. */
#define MEMORY_METRIC "memory_byte_s"

#define NODE_TABLES(X) X(devices, device_row)

/* Whether it is a port of an RDMA fabric. */
bool device_is_fabric(const struct device_row *device);
