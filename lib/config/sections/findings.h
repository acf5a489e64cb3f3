/* [findings]: the thresholds of the rules. docs/reference/rules.md says how they are used. */
#pragma once

// clang-format off
#define FINDINGS_KEYS(X) \
    X(REAL, min_lost_percent, "2", "A finding that cost less of the run than this stays quiet.") \
    X(REAL, min_lost_seconds, "0.05", "So does one that cost less than this.") \
    X(REAL, min_sampled_seconds, "0.5", "The same for a cost that is known only by sampling.") \
    X(REAL, critical_percent, "25", "A finding that cost this much of the run is critical.") \
    X(TEXT, disabled, "", "Rules that never fire, by ID, with commas or spaces between.") \
    X(INT, min_calls, "1000", "A pattern of reads, writes, opens or look-ups needs this many calls.") \
    X(INT, min_syncs, "100", "A storm of fsync calls needs this many.") \
    X(INT, min_files, "1000", "A flood of files needs this many.") \
    X(REAL, startup_percent, "20", "Of the run, spent loading software.") \
    X(INT, streaming_bytes_per_s, "1G", "What large consecutive reads and writes would reach.") \
    X(INT, small_bytes, "100K", "A read or write up to this size is small; the end of a size bin.") \
    X(REAL, small_percent, "10", "Of a file's reads or writes, for small_io.") \
    X(REAL, random_percent, "20", "Of a file's accesses, for random_io.") \
    X(REAL, backward_percent, "75", "Of a file's accesses, for backward_io.") \
    X(REAL, misaligned_percent, "10", "Of a shared file's accesses, for misaligned_io.") \
    X(REAL, reread_percent, "50", "Of the bytes read from a file, for rereading.") \
    X(REAL, metadata_seconds, "30", "Metadata time on one file that counts however few the calls.") \
    X(REAL, io_straggler_percent, "15", "The average rank is this much faster on a shared file.") \
    X(REAL, io_imbalance_percent, "30", "The average rank moves this much less of a shared file.") \
    X(REAL, one_rank_percent, "90", "Of a launch's file bytes, for one_rank_io.") \
    X(REAL, io_share_percent, "30", "Of the run, in file I/O that no pattern explains.") \
    X(REAL, slow_mount_factor, "5", "A mount is slow when calls take this many times the usual.") \
    X(REAL, slow_mount_call_ms, "1", "And at least this long each.") \
    X(REAL, imbalance_percent, "15", "Of a launch, by which its slowest rank passes the average.") \
    X(REAL, mpi_percent, "15", "Of a launch, in MPI on every rank, for a note.") \
    X(REAL, mpi_warning_percent, "75", "The same for a warning.") \
    X(REAL, cpu_wait_percent, "20", "Of a rank's time, spent waiting for a CPU.") \
    X(REAL, starved_percent, "30", "Of a main process's time, spent waiting for its workers.") \
    X(REAL, stall_seconds, "10", "The shortest stall.") \
    X(REAL, stall_percent, "10", "The least share of the run of one that the job went on from.") \
    X(REAL, allocation_seconds, "5", "Unused CPUs and memory count only in a run this long.") \
    X(REAL, cpu_use_percent, "65", "Less use than this of the CPUs given is low.") \
    X(REAL, memory_low_percent, "70", "A peak below this much of the memory given is low.") \
    X(INT, memory_unused_bytes, "4G", "If it also leaves this much unused on each node.") \
    X(REAL, memory_high_percent, "90", "A peak above this much is near the limit.") \
    X(REAL, memory_growth_seconds, "10", "Steady growth of memory counts once it has lasted this long.") \
    X(INT, memory_growth_bytes, "64M", "And has added this much.") \
    X(INT, min_retransmits, "20", "Fewer retransmitted segments are not reported.") \
    X(REAL, retransmit_percent, "0.5", "Nor is a smaller share of the segments sent.") \
    X(REAL, retransmit_cost_ms, "5", "The delay that one is taken to cause.") \
    X(INT, min_connections, "500", "Churn needs this many short connections.") \
    X(REAL, slow_connect_ms, "100", "A handshake that takes this long is slow.") \
    X(INT, min_failed_connects, "5", "Fewer failed attempts on one peer are not reported.") \
    X(INT, min_mpi_tcp_bytes, "64M", "MPI traffic over TCP that should have used an RDMA port.")
// clang-format on
