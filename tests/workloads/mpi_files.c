/* mpi_files shared PATH: rank R writes R + 1 blocks of 1 MiB to one file with MPI-IO.
 * mpi_files send: rank 0 sends rank 1 ten messages of 1 MiB.
 * mpi_files checkpoints PREFIX COUNT SECONDS: the ranks exchange small messages without pause, and
 *     after each SECONDS write a checkpoint of 25 MiB each, over half a second. */
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 1 << 20
};

static char block[BLOCK_BYTES];
static int rank;

static void write_shared(const char *path)
{
    MPI_File file;

    if (MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file))
        errx(1, "cannot open %s", path);
    for (int i = 0; i <= rank; i++)
        MPI_File_write_at(file, (MPI_Offset)(rank * (rank + 1) / 2 + i) * BLOCK_BYTES, block,
                          BLOCK_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void send_blocks(void)
{
    for (int i = 0; i < 10 && rank < 2; i++) {
        if (rank == 0)
            MPI_Send(block, BLOCK_BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(block, BLOCK_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void exchange_until(double deadline)
{
    for (int late = 0; !late;) {
        late = MPI_Wtime() >= deadline;
        MPI_Allreduce(MPI_IN_PLACE, &late, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
}

/* The ranks go on polling between the pieces, which is what makes this hard to trace. */
static void write_checkpoint(const char *prefix, long number)
{
    enum {
        PIECES = 100
    };
    char path[4096];
    double start = MPI_Wtime();

    snprintf(path, sizeof path, "%s.%ld.%d", prefix, number, rank);

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    for (int piece = 1; piece <= PIECES; piece++) {
        if (write(fd, block, BLOCK_BYTES / 4) != BLOCK_BYTES / 4)
            err(1, "%s", path);
        exchange_until(start + 0.5 * piece / PIECES);
    }
    close(fd);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc == 3 && strcmp(argv[1], "shared") == 0) {
        write_shared(argv[2]);
    } else if (argc == 2 && strcmp(argv[1], "send") == 0) {
        send_blocks();
    } else if (argc == 5 && strcmp(argv[1], "checkpoints") == 0) {
        double start = MPI_Wtime();

        for (long number = 1; number <= strtol(argv[3], NULL, 10); number++) {
            exchange_until(start + (double)number * strtod(argv[4], NULL) - 0.5);
            write_checkpoint(argv[2], number);
        }
    } else {
        errx(2, "usage: mpi_files shared PATH | send | checkpoints PREFIX COUNT SECONDS");
    }
    MPI_Finalize();
    return 0;
}
