/* Stands in for a GPU's library, under several names: it waits in each of the ways that they do. */
#include "tests/workloads/self_timing.h"

void accelerator_wait(double seconds);

void accelerator_wait(double seconds)
{
    spin(seconds / 2);
    usleep((useconds_t)(seconds / 2 * 1e6));
    __asm__ volatile(""); /* no tail call, which would leave this library no frame */
}
