/* How the job used its files. Sockets, pipes and terminals are not files. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define IO_COUNTER_COLUMNS(X) \
    X(INT, file_read_bytes, SUM, "B", "Read from files, in the calls that were traced.") \
    X(INT, file_write_bytes, SUM, "B", "Written to files, likewise.") \
    X(INT, file_calls, SUM, "", "Traced calls on files, metadata included.") \
    X(INT, file_time_ns, SUM, "ns", "Time in those calls, less any wait for a CPU.") \
    X(INT, startups, SUM, "", "Processes that began by loading software.") \
    X(INT, startup_opens, SUM, "", "Their opens of software and system files meanwhile.") \
    X(INT, startup_ns, SUM, "ns", "The time from their start to the end of that loading.")

#define FILE_USE_COLUMNS(X) \
    X(INT, opens, SUM, "", "Successful opens.") \
    X(INT, closes, SUM, "", "Closes.") \
    X(INT, stats, SUM, "", "Successful calls of the stat and access families.") \
    X(INT, reads, SUM, "", "Successful read calls.") \
    X(INT, writes, SUM, "", "Successful write calls.") \
    X(INT, read_bytes, SUM, "B", "Bytes read.") \
    X(INT, write_bytes, SUM, "B", "Bytes written.") \
    X(INT, reread_bytes, SUM, "B", "Bytes that a process had read before.") \
    X(INT, mapped_bytes, SUM, "B", "Bytes mapped; access through a mapping is not counted.") \
    X(INT, consecutive, SUM, "", "Accesses that start where the last one ended.") \
    X(INT, sequential, SUM, "", "Accesses that start there or later; includes consecutive.") \
    X(INT, random, SUM, "", "The other accesses.") \
    X(INT, misaligned, SUM, "", "Accesses that do not start on a block boundary.") \
    X(INT, seeks, SUM, "", "Calls of lseek.") \
    X(INT, backward_seeks, SUM, "", "Those that moved back.") \
    X(INT, syncs, SUM, "", "Calls of fsync and its relatives.") \
    X(INT, other_calls, SUM, "", "Other successful calls: mmap, truncate, unlink and the like.") \
    X(INT, failed_calls, SUM, "", "Calls that failed; their time is in metadata_ns.") \
    X(INT, sync_ns, SUM, "ns", "Time in calls of the fsync family.") \
    X(INT, metadata_ns, SUM, "ns", "Time in open, close, stat, seek, rename and the like.") \
    X(SIZES, read_sizes, SUM, "B", "Bytes in each read.") \
    X(SIZES, write_sizes, SUM, "B", "Bytes in each write.") \
    X(HISTOGRAM, read_latency_ns, SUM, "ns", "Time in each read.") \
    X(HISTOGRAM, write_latency_ns, SUM, "ns", "Time in each write.") \
    X(REAL, read_bytes_per_s, DERIVED, "B/s", "Bytes read over the time in reads.") \
    X(REAL, write_bytes_per_s, DERIVED, "B/s", "Bytes written over the time in writes.")

#define RANK_SHARE_COLUMNS(X) \
    X(INT, time_ns, MAX, "ns", "Its time in calls on the file.") \
    X(INT, bytes, MAX, "B", "The bytes it read and wrote.") \
    X(TEXT, launch, SAME, "", "Its launch.") \
    X(RANK, rank, SAME, "", "The rank.")

#define CONTENT_COLUMNS(X) \
    X(CHOICE, content, MAX, FILE_CONTENTS, "Whether it is the job's data; null in the other row.") \
    X(INT, software_ns, SUM, "ns", "The part of its time that was on software and system files.")

#define FILE_COUNT_COLUMNS(X) \
    X(INT, file_count, SUM, "", "Files used, each once; an estimate if nodes or steps shared only some.") \
    X(INT, step_file_count, MAX, "", "The most that one step used on one node.") \
    X(TEXT, file_sample, DISTINCT, "", "Digests of up to 128 of them, by which merges count each once.")

#define FILE_COLUMNS(X) \
    X(TEXT, path, KEY, "", "The full path, as it was when the file was opened.") \
    X(TEXT, volume, KEY, "", "Keeps apart node-local files of one path; null on a shared file system.") \
    X(NODE, node, SAME, "", "The node that used it; null if several did.") \
    X(TEXT, mount, SAME, "", "Its mount point.") \
    X(TEXT, fs_type, SAME, "", "Its file system's type.") \
    X(INT, size_bytes, MAX, "B", "The largest size seen.") \
    X(BOOL, deleted, MAX, "", "Whether it had been deleted when last seen.") \
    X(TEXT, renamed_to, MAX, "", "The path that the job moved it to after its last open.") \
    CONTENT_COLUMNS(X) \
    X(CHOICE, mapped, MAX, "read|write", "What a mapping of it allowed, other than one of code.") \
    X(INT, strided, SUM, "", "Accesses that the program placed some way beyond its previous one.") \
    X(INT, rank_count, SUM, "", "Ranks that used it, of all launches.") \
    X(LARGEST, slowest_rank, rank_share, "", "The rank that spent longest on it.") \
    X(INLINE, use, file_use, "", "")

#define DIRECTORY_COLUMNS(X) \
    X(TEXT, path, KEY, "", "The directory; a last component of * sums the lighter ones there.") \
    CONTENT_COLUMNS(X) \
    FILE_COUNT_COLUMNS(X) \
    X(INLINE, use, file_use, "", "")

#define MOUNT_COLUMNS(X) \
    X(TEXT, mount, KEY, "", "The mount point.") \
    X(TEXT, fs_type, KEY, "", "Its file system's type.") \
    FILE_COUNT_COLUMNS(X) \
    X(INLINE, use, file_use, "", "")

#define FAILED_LOOKUP_COLUMNS(X) \
    X(TEXT, path, KEY, "", "The path that an open or a stat was given.") \
    X(TEXT, error, KEY, "", "The errno's name.") \
    X(INT, count, SUM, "", "Calls.") \
    X(INT, time_ns, SUM, "ns", "Time in them.")
// clang-format on

#define FILE_CONTENTS "system|software|data"

DECLARE_RECORD(io_counters, IO_COUNTER_COLUMNS);
DECLARE_RECORD(file_use, FILE_USE_COLUMNS);
DECLARE_RECORD(rank_share, RANK_SHARE_COLUMNS);
DECLARE_ROW(file_row, FILE_COLUMNS);
DECLARE_ROW(directory_row, DIRECTORY_COLUMNS);
DECLARE_ROW(mount_row, MOUNT_COLUMNS);
DECLARE_ROW(failed_lookup_row, FAILED_LOOKUP_COLUMNS);

#define IO_TABLES(X)              \
    X(files, file_row)            \
    X(directories, directory_row) \
    X(mounts, mount_row)          \
    X(failed_lookups, failed_lookup_row)

/* Time in all calls: reads, writes, syncs and metadata. */
int64_t file_use_time_ns(const struct file_use *use);
/* Not software, a system file or the `other` row. The path tells, where `content` is null. */
bool file_is_data(const struct file_row *file);
bool directory_is_data(const struct directory_row *directory);
/* For a source to call last: fills `content` where it is null, and notes any mapped data. */
void profile_classify_files(struct profile *profile);
