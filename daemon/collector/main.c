/* dcprof-collector: measures the profiled steps of one node. dcprofd or `dcprof run` starts it,
 * with the listening step socket as descriptor 3 and the stream of parts as descriptor 4. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/collector/capabilities.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/part_stream.h"
#include "daemon/collector/process.h"
#include "daemon/collector/process_tracker.h"
#include "daemon/collector/schedule.h"
#include "daemon/collector/step_socket.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

enum {
    LISTENER_FD = 3,
    PART_STREAM_FD = 4,
    EXIT_USAGE = 2,
    /* However short the linger, the step that the collector was started for gets this long. */
    FIRST_STEP_WAIT_S = 2,
    LAST_PARTS_WAIT_S = 5,
};

static struct config config;
static struct layer_context context = {.config = &config};
static struct event *linger;
static bool stopping;

static void start_linger(double seconds)
{
    int64_t us = MIN(seconds, INT32_MAX) * US_PER_S;

    event_add(linger, &(struct timeval){us / US_PER_S, us % US_PER_S});
}

static void on_change(void)
{
    bool idle = step_socket_is_idle() && part_stream_is_empty();

    if (part_stream_is_broken() || (idle && (stopping || step_socket_is_outdated())))
        event_base_loopexit(context.loop, NULL);
    else if (idle)
        start_linger(config.collector.linger_s);
    else if (!stopping)
        event_del(linger);
}

static void on_linger_over(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    event_base_loopbreak(context.loop);
}

static void on_terminate(evutil_socket_t signal, short what, void *unused)
{
    (void)signal, (void)what, (void)unused;
    stopping = true;
    start_linger(LAST_PARTS_WAIT_S);
    step_socket_close();
    on_change();
}

static bool is_socket(int fd, int wanted_type)
{
    int type;

    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == wanted_type;
}

/* There is a descriptor for each step, and layers open some for each CPU. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int prepare(const char *config_path, struct error *error)
{
    if (!is_socket(LISTENER_FD, SOCK_SEQPACKET) || !is_socket(PART_STREAM_FD, SOCK_STREAM))
        return error_set(error, "descriptors 3 and 4 are not its sockets: dcprofd starts this "
                                "program, and `dcprof run` does so without Slurm");
    if (config_load(&config, config_path, error) < 0)
        return -1;
    context.config_path = config_path;
    allow_many_descriptors();
    mallopt(M_ARENA_MAX, 1); /* so that what the loading threads free can be given back */
    signal(SIGPIPE, SIG_IGN);
    return capabilities_drop(layers_prepare(&config), error);
}

static struct event_base *create_loop(void)
{
    struct event_config *options = allocated(event_config_new());

    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                       EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *loop = allocated(event_base_new_with_config(options));
    event_config_free(options);
    return loop;
}

static int serve(void)
{
    context.loop = create_loop();
    context.loader = loader_create();
    struct event *terminate = allocated(evsignal_new(context.loop, SIGTERM, on_terminate, NULL));
    linger = allocated(evtimer_new(context.loop, on_linger_over, NULL));
    layers_init(&context);
    tracker_init(&context);
    processes_init(config.collector.max_processes);
    schedule_open(&context);
    part_stream_open(context.loop, PART_STREAM_FD, on_change);
    step_socket_open(context.loop, LISTENER_FD, on_change);
    event_add(terminate, NULL);
    start_linger(MAX(config.collector.linger_s, FIRST_STEP_WAIT_S));

    event_base_dispatch(context.loop);

    step_socket_close();
    bool delivered = part_stream_is_empty();
    layers_unload();
    tracker_unload();
    loader_destroy(context.loader);
    schedule_close();
    part_stream_close();
    event_free(linger);
    event_free(terminate);
    event_base_free(context.loop);
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct error error;

    log_init("dcprof-collector", true);
    if (argc != 3 || strcmp(argv[1], "--config") != 0) {
        fputs("usage: dcprof-collector --config FILE\n", stderr);
        return EXIT_USAGE;
    }
    if (prepare(argv[2], &error) < 0) {
        log_line("%s", error.text);
        return EXIT_FAILURE;
    }
    return serve();
}
