/* mpi_hang MODE SECONDS: every rank computes for SECONDS, and rank 0 prints the Unix time. Then,
 * until they are killed:
 *
 *   deadlock      every rank receives first
 *   blocked       the last rank sleeps, and the others wait for it
 *   computes      the last rank computes, and the others wait for it
 *   BYTES         pairs of ranks exchange messages of that size without pause */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compute(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        for (volatile int i = 0; i < 1000000; i++)
            ;
}

static void exchange(int peer, int bytes)
{
    char *out = calloc(2, (size_t)bytes);

    for (;;)
        MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 0, out + bytes, bytes, MPI_BYTE, peer, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size, word;

    if (argc != 3)
        errx(2, "usage: mpi_hang deadlock|blocked|computes|BYTES SECONDS");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    compute(strtod(argv[2], NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%.3f\n", now());
        fflush(stdout);
    }

    int bytes = (int)strtol(argv[1], NULL, 10);
    if (bytes > 0)
        exchange(rank ^ 1, bytes);
    while (rank == size - 1 && strcmp(argv[1], "blocked") == 0)
        pause();
    while (rank == size - 1 && strcmp(argv[1], "computes") == 0)
        compute(1);
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
