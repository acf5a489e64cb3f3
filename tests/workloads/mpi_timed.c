/* mpi_timed SECONDS: an imbalanced MPI program that prints where each rank's time went. Rank 0
 * computes three times as long as the others, which wait for it. */
#include <mpi.h>

#include "tests/workloads/self_timing.h"

enum {
    VALUES = 16384
};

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
    MPI_Finalize();
    charge(MPI, MPI);
    timing_print(rank, edges + timing.shares[MPI]);
    return 0;
}
