#include "lib/render/finding_titles.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"

static const char *const titles[][2] = {
    {"healthy", "no waiting found"},
    {"no_verdict", "inconclusive"},
    {"slow_filesystem", "slow file system"},
    {"repeated_startup", "many start-ups"},
    {"slow_loading", "slow start-up"},
    {"fsync_storm", "too many syncs"},
    {"open_close_storm", "files opened too often"},
    {"file_flood", "many small files"},
    {"metadata_time", "slow file metadata"},
    {"failed_lookups", "long searches for files"},
    {"rereading", "same data read again"},
    {"backward_io", "going back in a file"},
    {"random_io", "random file access"},
    {"small_io", "small reads or writes"},
    {"same_file_read", "all ranks read one file"},
    {"misaligned_io", "misaligned file access"},
    {"one_rank_io", "one rank does the I/O"},
    {"io_imbalance", "uneven file I/O"},
    {"io_straggler", "one rank's I/O is slow"},
    {"failed_connects", "failed connections"},
    {"slow_connects", "slow connections"},
    {"connection_churn", "many short connections"},
    {"retransmits", "lost network packets"},
    {"stall", "stalled"},
    {"io_share", "much time in file I/O"},
    {"process_churn", "many brief processes"},
    {"starved_main", "waits for its workers"},
    {"shared_cores", "too few cores"},
    {"cpu_contention", "waits for a CPU"},
    {"idle_nodes", "idle nodes"},
    {"straggler_node", "one node is slow"},
    {"imbalance", "uneven work"},
    {"mpi_over_tcp", "MPI on the slow network"},
    {"mpi_share", "much time in MPI"},
    {"serial_code", "only one CPU used"},
    {"idle_cores", "idle cores"},
    {"low_cpu_use", "much waiting"},
    {"out_of_memory", "ran out of memory"},
    {"memory_near_limit", "memory nearly full"},
    {"memory_growth", "memory keeps growing"},
    {"memory_unused", "unused memory"},
    {"gpu_not_measured", "GPUs not measured"},
};

const char *finding_title(const char *id)
{
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        if (text_equal(id, titles[i][0]))
            return titles[i][1];
    return NULL;
}
