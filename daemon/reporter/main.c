/* dcprof-reporter: takes a node's parts from dcprofd, and delivers them to the server. */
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
    MMAP_THRESHOLD_BYTES = 128 << 10,
};

static void on_wakeup(void *context)
{
    struct reporter *reporter = context;

    if (!delivery_advance(reporter))
        return;
    if (!reporter->outbox.runs)
        reporter_ask_dcprofd(REQUEST_IDLE, 0, -1);
    /* dcprofd starts another reporter, which continues with the spool and the running steps. */
    if (gather_wants_restart(reporter) && reporter->outbox.memory_bytes == 0)
        event_base_loopbreak(loop_base(reporter->loop));
}

static int start(struct reporter *reporter, const char *config_path, struct error *error)
{
    const struct reporter_config *config = &reporter->config.reporter;
    struct outbox *outbox = &reporter->outbox;

    if (config_load(&reporter->config, config_path, error) < 0 ||
        !(reporter->loop = loop_create(error)) || dcprofd_link_open(reporter, error) < 0)
        return -1;
    reporter->wakeup = loop_timer_create(reporter->loop, on_wakeup, reporter);
    outbox->memory_limit = MEMORY_LIMIT_BYTES;
    outbox->spool_limit = (size_t)config->spool_max_bytes;
    if (spool_check(config->spool_dir, error) == 0)
        outbox->spool_dir = config->spool_dir;
    else
        log_line("no spool, so parts wait in memory only: %s", error->text);
    outbox_load(outbox);
    reporter->gather = gather_create(reporter);
    reporter->delivery = delivery_create(reporter);
    return 0;
}

int main(int argc, char **argv)
{
    static struct reporter reporter;
    struct error error;

    if (argc != 3 || strcmp(argv[1], "--config") != 0) {
        fputs("usage: dcprof-reporter --config FILE\nStarted by dcprofd.\n", stderr);
        return 2;
    }
    log_init("dcprof-reporter", true);
    signal(SIGPIPE, SIG_IGN);
    /* Gives a large batch's memory back to the job as soon as it is sent. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    mallopt(M_ARENA_MAX, 1);
    if (start(&reporter, argv[2], &error) < 0) {
        log_line("%s", error.text);
        return 1;
    }
    event_base_dispatch(loop_base(reporter.loop));
    /* Libraries' exit handlers would run under threads that still use them. */
    _exit(0);
}
