/* mpi_crash HOW [RANK]: one rank (1 by default) fails, while the others wait for it in MPI.
 * HOW is segv, abort (MPI_Abort with 7) or exit (with 3). */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    int rank;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && rank == (argc > 2 ? strtol(argv[2], NULL, 10) : 1)) {
        if (strcmp(argv[1], "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 7);
        if (strcmp(argv[1], "exit") == 0)
            exit(3);
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
