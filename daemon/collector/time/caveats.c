#include "daemon/collector/time/caveats.h"

enum {
    /* Less time than this is not worth a note. */
    NOTABLE_NS = 250 * 1000 * 1000,
    /* Nor are doubtful waits, unless they are also this part of all time. */
    NOTABLE_DIVISOR = 33,
};

/* Even MPI_Init blocks or is sampled in the MPI library, so a rank that was never seen there has no
 * such library. */
static bool may_hide_mpi(struct rank *rank)
{
    const struct rank_account *account = rank_account(rank);
    bool looks_like_mpi = account->is_static || rank->by_mpi_launcher || rank->time.mpi_us > 0;

    return rank->launch_size > 1 && looks_like_mpi && !account->used_mpi_library &&
           account->busiest_cpu_ns >= NOTABLE_NS;
}

/* Up to 1% of MPI time may be the launcher's, from before the exec. More than that was seen in a
 * fabric's library, such as UCX, and stays. */
void caveats_withdraw_mpi_share(struct rank *rank)
{
    struct time_split *time = &rank->time;

    if (!may_hide_mpi(rank) || time->mpi_us > time_split_total_us(time) / 100)
        return;
    time->compute_us += time->mpi_us;
    time->mpi_us = NONE;
}

void caveats_note_hidden_mpi(struct rank *rank, struct profile *profile)
{
    if (!may_hide_mpi(rank))
        return;
    profile->quality.hidden_mpi = true;
    words_add(&profile->quality.blind_spots,
              "Some ranks ran without an MPI library. If MPI is linked statically, its time "
              "cannot be told apart, and is counted as compute, network or kernel time.");
}

void caveats_note_doubtful_waits(const struct step *step, struct profile *part)
{
    int64_t doubtful_ns = step_account(step)->doubtful_ns;

    if (doubtful_ns >= NOTABLE_NS &&
        doubtful_ns / 1000 > time_split_total_us(&part->totals.time) / NOTABLE_DIVISOR)
        words_add(&part->quality.blind_spots,
                  "Tasks on the node switched too often for each wait to be followed. Some time "
                  "that is counted as sleep or network may have gone on MPI, a GPU, sockets, "
                  "files or brief commands.");
}
