/* mpi_timed SECONDS: an imbalanced MPI program that prints where each rank's time went. Rank 0
 * computes three times as long as the others, which wait for it. */
#include <mpi.h>

#include "tests/workloads/self_timing.h"

enum {
    VALUES = 16384
};

/* Over UCX's TCP, MPICH's MPI_Finalize can hang if one rank begins it while another is still in an
 * earlier call. So the ranks first meet outside MPI, in the working directory. */
static void meet_in_files(int rank)
{
    const char *job = getenv("SLURM_JOB_ID");
    char name[64];
    int size;

    if (!job || !getenv("UCX_TLS"))
        return;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int turn = 0; turn < size; turn++) {
        (void)snprintf(name, sizeof name, "finishing.%s.%d", job, (rank + turn) % size);
        if (turn == 0 && close(creat(name, 0600)) < 0)
            err(1, "%s", name);
        while (access(name, F_OK) < 0)
            usleep(1000);
    }
    charge(FILE_IO, SLEEP);
}

int main(int argc, char **argv)
{
    static double sent[VALUES], summed[VALUES];
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    int rank;

    timing_start();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    charge(MPI, MPI);
    double edges = timing.shares[MPI];
    for (double start = timing_total(); summed[0] == 0;) {
        spin(about(rank == 0 ? 0.09 : 0.03));
        charge(COMPUTE, SLEEP);
        sent[0] = timing_total() - start > seconds;
        MPI_Allreduce(sent, summed, VALUES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        charge(MPI, MPI);
    }
    edges -= timing.shares[MPI];
    meet_in_files(rank);
    MPI_Finalize();
    charge(MPI, MPI);
    timing_print(rank, edges + timing.shares[MPI]);
    return 0;
}
