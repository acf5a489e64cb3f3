/* Heat spreading along a rod that is cut among the ranks: a small solver with a common mistake.
 *
 *     mpi_heat flawed     writes each snapshot one number at a time
 *     mpi_heat repaired   writes each snapshot in one call
 *
 * Both write the same heat.dat. */
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum {
    CELLS = 100000, /* on each rank */
    SNAPSHOTS = 6,
    EXCHANGES = 10, /* for each snapshot */
    SWEEPS = 300,   /* for each exchange */
};

static double heat[CELLS + 2]; /* with a copy of the neighbour's cell at each end */
static int rank, ranks;

static void exchange_ends(void)
{
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;

    MPI_Sendrecv(&heat[1], 1, MPI_DOUBLE, left, 0, &heat[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void sweep(void)
{
    double left = heat[0];

    for (int i = 1; i <= CELLS; i++) {
        double here = heat[i];

        heat[i] = (left + 2 * here + heat[i + 1]) / 4;
        left = here;
    }
}

static void save(int fd, int snapshot, bool flawed)
{
    size_t cells_per_call = flawed ? 1 : CELLS;

    lseek(fd, ((off_t)snapshot * ranks + rank) * CELLS * (off_t)sizeof *heat, SEEK_SET);
    for (size_t i = 0; i < CELLS; i += cells_per_call)
        if (write(fd, &heat[1 + i], cells_per_call * sizeof *heat) < 0)
            err(1, "heat.dat");
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "flawed") != 0 && strcmp(argv[1], "repaired") != 0))
        errx(2, "usage: mpi_heat flawed|repaired");

    int fd = open("heat.dat", O_WRONLY | O_CREAT, 0644);
    if (fd < 0)
        err(1, "heat.dat");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    for (int i = 1; i <= CELLS; i++)
        heat[i] = 20 + (i + rank) % 80;
    for (int snapshot = 0; snapshot < SNAPSHOTS; snapshot++) {
        for (int i = 0; i < EXCHANGES * SWEEPS; i++) {
            if (i % SWEEPS == 0)
                exchange_ends();
            sweep();
        }
        save(fd, snapshot, strcmp(argv[1], "flawed") == 0);
    }
    close(fd);
    return MPI_Finalize();
}
