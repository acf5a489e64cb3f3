#include "lib/render/time_shares.h"

#include <math.h>

void time_shares_of(const struct time_split *time, struct time_share shares[TIME_SHARES])
{
    const struct time_share parts[TIME_SHARES] = {
        {"compute", time->compute_us, 0},   {"MPI", time->mpi_us, 0},
        {"GPU wait", time->gpu_wait_us, 0}, {"file I/O", time->file_io_us, 0},
        {"network", time->network_us, 0},   {"kernel", time->kernel_us, 0},
        {"sleep", time->sleep_us, 0},       {"CPU wait", time->cpu_wait_us, 0},
    };
    double total_us = (double)time_split_total_us(time);

    for (int i = 0; i < TIME_SHARES; i++) {
        shares[i] = parts[i];
        shares[i].fraction =
            known(parts[i].us) && total_us > 0 ? (double)parts[i].us / total_us : NAN;
    }
}
