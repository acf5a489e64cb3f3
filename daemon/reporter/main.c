/* dcprof-reporter: takes a node's parts from dcprofd, and sees each of them to the server. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/reporter/dcprofd_link.h"
#include "daemon/reporter/delivery.h"
#include "daemon/reporter/gather/gather.h"
#include "daemon/reporter/spool.h"
#include "lib/util/log.h"

enum {
    MEMORY_LIMIT_BYTES = 8 << 20,
    RETURNED_ALLOCATION_BYTES = 128 << 10,
};

static void on_rest(void *context)
{
    const struct outbox *outbox = context;

    if (!outbox->runs)
        dcprofd_link_report_idle();
    /* dcprofd starts another, which takes up the spool and the running steps. */
    if (gather_wants_renewal() && outbox->memory_bytes == 0)
        event_base_loopbreak(loop_base());
}

static int start(const char *config_path, struct error *error)
{
    static struct config config;
    static struct outbox outbox = {.memory_limit = MEMORY_LIMIT_BYTES};

    if (config_load(&config, config_path, error) < 0 || loop_init(error) < 0 ||
        dcprofd_link_init(&outbox, gather_begin, error) < 0)
        return -1;
    outbox.spool_limit = (size_t)config.reporter.spool_max_bytes;
    if (spool_check(config.reporter.spool_dir, error) == 0)
        outbox.spool_dir = config.reporter.spool_dir;
    else
        log_line("no spool, so parts wait in memory only: %s", error->text);
    outbox_load(&outbox);
    gather_init(&config, &outbox);
    delivery_init(&config, &outbox, on_rest);
    return 0;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 3 || strcmp(argv[1], "--config") != 0) {
        fputs("usage: dcprof-reporter --config FILE\nStarted by dcprofd.\n", stderr);
        return 2;
    }
    log_init("dcprof-reporter", true);
    signal(SIGPIPE, SIG_IGN);
    /* Gives a large batch's memory back to the job as soon as it is sent. */
    mallopt(M_MMAP_THRESHOLD, RETURNED_ALLOCATION_BYTES);
    mallopt(M_ARENA_MAX, 1);
    if (start(argv[2], &error) < 0) {
        log_line("%s", error.text);
        return 1;
    }
    event_base_dispatch(loop_base());
    /* Libraries' exit handlers would run under threads that still use them. */
    _exit(0);
}
