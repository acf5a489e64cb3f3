/* Mistakes with MPI. See flaws.h. */
#include <mpi.h>

#include "flaws.h"

static void imbalance(bool flawed)
{
    compute(!flawed ? 0.8 : RANK == 1 ? 1.5 : 0.1);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Reduces without pause until every rank has used its CPU time, or computes and reduces once. */
static void mpi_share(bool flawed)
{
    static double field[1 << 17];
    double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 1.5;
    int more = flawed;

    compute(flawed ? 0 : 1.5);
    do {
        MPI_Allreduce(MPI_IN_PLACE, field, 1 << 17, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        more = more && seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;
        MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    } while (more);
}

int main(int argc, char **argv)
{
    static const struct flaw flaws[] = {{"imbalance", imbalance}, {"mpi_share", mpi_share}, {0}};

    MPI_Init(&argc, &argv);
    run_flaw(flaws, argc, argv);
    return MPI_Finalize();
}
