/* mpi_periodic HZ SECONDS: in each period of the clock, computes for one half and polls MPI for
 * the other. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "tests/workloads/basics.h"

int main(int argc, char **argv)
{
    double hz = argc > 2 ? strtod(argv[1], NULL) : 1,
           seconds = argc > 2 ? strtod(argv[2], NULL) : 1;
    int found;

    MPI_Init(&argc, &argv);
    for (double now = seconds_on(CLOCK_MONOTONIC), end = now + seconds; now < end;
         now = seconds_on(CLOCK_MONOTONIC)) {
        if (fmod(now * hz, 1) < 0.5)
            for (volatile int i = 0; i < 5000; i++)
                ;
        else
            for (int i = 0; i < 100; i++)
                MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
