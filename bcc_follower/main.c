/* dcprof-gather: stands in for the original profiler, for sites that have BCC's TCP tools running
 * and no Slurm plugin. One MPI rank on each node follows that node's logs. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bcc_follower/exchange.h"
#include "bcc_follower/follower.h"
#include "bcc_follower/result.h"
#include "bcc_follower/snapshot.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

enum {
    LAST_ROUND_WAIT_US = 60 * US_PER_S
};

struct rank_state {
    struct options options;
    int rank, size;
    struct bcc_node *node;
    struct log_follower *followers[MAX_LOGS];
    int64_t lost_events;
    bool warned_of_capacity;
    struct buffer unsent;   /* this node's snapshot, when it has changed */
    struct channel channel; /* of the other ranks */
    struct sender *senders; /* of rank 0, like `result` */
    struct result *result;
};

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
    (void)signal;
    stopping = true;
}

static void warn_of_losses(struct rank_state *state, const struct profile *profile)
{
    if (profile->quality.lost_events > state->lost_events) {
        state->lost_events = profile->quality.lost_events;
        log_line("the tools say that they have lost %jd events", (intmax_t)state->lost_events);
    }
    if (profile->processes.lossy && !state->warned_of_capacity) {
        state->warned_of_capacity = true;
        log_line("too many processes (see --buffer_capacity): the lightest are summed by name");
    }
}

static void read_logs(struct rank_state *state)
{
    bool changed = false;

    for (size_t i = 0; i < state->options.log_count; i++)
        changed |= follower_poll(state->followers[i]);
    if (!changed)
        return;
    struct profile *profile = bcc_node_profile(state->node);
    buffer_free(&state->unsent);
    snapshot_encode(profile, (size_t)state->options.capacity, &state->unsent);
    warn_of_losses(state, profile);
    profile_destroy(profile);
}

static int collect(struct rank_state *state, int64_t deadline_us, bool last, struct error *error)
{
    bool changed = exchange_receive(state->senders, state->size, deadline_us);

    if (state->unsent.data) {
        buffer_free(&state->senders[0].snapshot);
        state->senders[0].snapshot = state->unsent;
        state->unsent = (struct buffer){0};
        changed = true;
    }
    return result_update(state->result, state->senders, changed, last, error);
}

static void sleep_until(int64_t time_us)
{
    /* In short sleeps, because a signal that goes to one of MPI's threads interrupts none here. */
    for (int64_t left_us; !stopping && (left_us = time_us - clock_monotonic_us()) > 0;)
        usleep((useconds_t)MIN(left_us, US_PER_S / 2));
}

/* The last round waits for slow nodes, and fails without them. */
static int run_rounds(struct rank_state *state, struct error *error)
{
    const int64_t interval_us = (int64_t)(state->options.interval_s * US_PER_S);
    int64_t start_us = clock_monotonic_us();

    for (int64_t round = 1; !stopping; round++) {
        bool last = round == state->options.rounds;

        read_logs(state);
        int64_t deadline_us = clock_monotonic_us() + (last ? LAST_ROUND_WAIT_US : interval_us / 2);
        if (state->rank == 0 && collect(state, deadline_us, last, error) < 0)
            return -1;
        if (state->rank > 0)
            exchange_send(&state->channel, &state->unsent, deadline_us);
        if (last)
            break;
        start_us = MAX(start_us + interval_us, clock_monotonic_us());
        sleep_until(start_us);
    }
    return 0;
}

static int run(struct rank_state *state, struct error *error)
{
    const struct options *options = &state->options;

    state->node = bcc_node_create(NULL, state->rank);
    for (size_t i = 0; i < options->log_count; i++)
        state->followers[i] =
            follower_create(options->logs[i].path, options->logs[i].tool, state->node);
    if (state->rank == 0) {
        state->senders = xcalloc(state->size, sizeof *state->senders);
        state->result = result_create(options, state->size, error);
        if (!state->result)
            return -1;
    }
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    return run_rounds(state, error);
}

int main(int argc, char **argv)
{
    static struct rank_state state;
    static char name[64] = "dcprof-gather";
    struct error error;
    int threading;

    log_init(name, false);
    if (options_parse(&state.options, argc, argv, &error) < 0) {
        log_line("%s (see --help)", error.text);
        return 2;
    }
    if (state.options.help) {
        fputs(options_usage, stdout);
        return 0;
    }
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &state.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &state.size);
    snprintf(name, sizeof name, "dcprof-gather: rank %d", state.rank);
    log_init(name, false);
    if (run(&state, &error) < 0) {
        log_line("%s", error.text);
        _exit(1);
    }
    /* After a signal the others may be gone, and MPI_Finalize would wait for them. */
    if (stopping && state.size > 1)
        _exit(0);
    MPI_Finalize();
    return 0;
}
