/* mpi_matrix BYTES: rank r sends (r + 1) * BYTES to the next rank, and nothing to any other. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, bytes = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char *out = calloc(rank + 1, bytes), *in = calloc(size, bytes);
    MPI_Sendrecv(out, (rank + 1) * bytes, MPI_BYTE, (rank + 1) % size, 0, in, size * bytes,
                 MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(out);
    free(in);
    return MPI_Finalize();
}
