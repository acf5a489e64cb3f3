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

struct gather {
    struct options options;
    int rank, size;
    struct bcc_node *node;
    struct follower *followers[MAX_LOGS];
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

static void warn_of_losses(struct gather *gather, const struct profile *profile)
{
    if (profile->quality.lost_events > gather->lost_events) {
        gather->lost_events = profile->quality.lost_events;
        log_line("the tools say that they have lost %jd events", (intmax_t)gather->lost_events);
    }
    if (profile->processes.lossy && !gather->warned_of_capacity) {
        gather->warned_of_capacity = true;
        log_line("too many processes (see --buffer_capacity): the lightest are summed by name");
    }
}

static void read_logs(struct gather *gather)
{
    bool changed = false;

    for (size_t i = 0; i < gather->options.log_count; i++)
        changed |= follower_poll(gather->followers[i]);
    if (!changed)
        return;
    struct profile *profile = bcc_node_profile(gather->node);
    buffer_free(&gather->unsent);
    snapshot_encode(profile, (size_t)gather->options.capacity, &gather->unsent);
    warn_of_losses(gather, profile);
    profile_destroy(profile);
}

static int collect(struct gather *gather, int64_t deadline_us, bool last, struct error *error)
{
    bool changed = exchange_receive(gather->senders, gather->size, deadline_us);

    if (gather->unsent.data) {
        buffer_free(&gather->senders[0].snapshot);
        gather->senders[0].snapshot = gather->unsent;
        gather->unsent = (struct buffer){0};
        changed = true;
    }
    return result_update(gather->result, gather->senders, changed, last, error);
}

static void sleep_until(int64_t time_us)
{
    /* In slices, for a signal may go to one of MPI's threads. */
    for (int64_t left_us; !stopping && (left_us = time_us - clock_monotonic_us()) > 0;)
        usleep((useconds_t)MIN(left_us, US_PER_S / 2));
}

/* The last round waits for slow nodes, and fails without them. */
static int run_rounds(struct gather *gather, struct error *error)
{
    const int64_t interval_us = (int64_t)(gather->options.interval_s * US_PER_S);
    int64_t start_us = clock_monotonic_us();

    for (int64_t round = 1; !stopping; round++) {
        bool last = round == gather->options.rounds;

        read_logs(gather);
        int64_t deadline_us = clock_monotonic_us() + (last ? LAST_ROUND_WAIT_US : interval_us / 2);
        if (gather->rank == 0 && collect(gather, deadline_us, last, error) < 0)
            return -1;
        if (gather->rank > 0)
            exchange_send(&gather->channel, &gather->unsent, deadline_us);
        if (last)
            break;
        start_us = MAX(start_us + interval_us, clock_monotonic_us());
        sleep_until(start_us);
    }
    return 0;
}

static int run(struct gather *gather, struct error *error)
{
    const struct options *options = &gather->options;

    gather->node = bcc_node_create(NULL, gather->rank);
    for (size_t i = 0; i < options->log_count; i++)
        gather->followers[i] =
            follower_create(options->logs[i].path, options->logs[i].tool, gather->node);
    if (gather->rank == 0) {
        gather->senders = xcalloc(gather->size, sizeof *gather->senders);
        gather->result = result_create(options, gather->size, error);
        if (!gather->result)
            return -1;
    }
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    return run_rounds(gather, error);
}

int main(int argc, char **argv)
{
    static struct gather gather;
    static char name[64] = "dcprof-gather";
    struct error error;
    int threading;

    log_init(name, false);
    if (options_parse(&gather.options, argc, argv, &error) < 0) {
        log_line("%s (see --help)", error.text);
        return 2;
    }
    if (gather.options.help) {
        fputs(options_usage, stdout);
        return 0;
    }
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &gather.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &gather.size);
    snprintf(name, sizeof name, "dcprof-gather: rank %d", gather.rank);
    log_init(name, false);
    if (run(&gather, &error) < 0) {
        log_line("%s", error.text);
        _exit(1);
    }
    /* After a signal the others may be gone, and MPI_Finalize would wait for them. */
    if (stopping && gather.size > 1)
        _exit(0);
    MPI_Finalize();
    return 0;
}
