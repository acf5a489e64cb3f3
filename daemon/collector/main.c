/* dcprof-collector: measures the profiled steps of one node. dcprofd or `dcprof run` starts it,
 * with the listening step socket as descriptor 3 and the stream of parts as descriptor 4. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/collector/capabilities.h"
#include "daemon/collector/collector.h"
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

#define DECLARE_OPS(NAME, name, bit, comes_with) extern const struct layer_ops name##_layer;
#define OPS(NAME, name, bit, comes_with) &name##_layer,
LAYERS(DECLARE_OPS)
static const struct layer_ops *const layer_ops[LAYER_COUNT] = {LAYERS(OPS)};

struct service {
    struct collector *collector;
    struct part_stream *stream;
    struct step_socket *socket;
    struct event *exit_timer;
    bool stopping;
};

static void exit_after(struct service *service, double seconds)
{
    int64_t us = MIN(seconds, INT32_MAX) * US_PER_S;

    event_add(service->exit_timer, &(struct timeval){us / US_PER_S, us % US_PER_S});
}

/* An idle collector lingers for a while, so that the next step need not load everything again. */
static void on_change(void *context)
{
    struct service *service = context;
    bool idle = step_socket_is_idle(service->socket) && part_stream_is_empty(service->stream);

    if (part_stream_is_broken(service->stream) ||
        (idle && (service->stopping || step_socket_is_outdated(service->socket))))
        event_base_loopexit(service->collector->loop, NULL);
    else if (idle)
        exit_after(service, service->collector->config->collector.linger_s);
    else if (!service->stopping)
        event_del(service->exit_timer);
}

static void on_exit_timer(evutil_socket_t fd, short what, void *loop)
{
    (void)fd, (void)what;
    event_base_loopbreak(loop);
}

static void on_terminate(evutil_socket_t signal, short what, void *context)
{
    struct service *service = context;

    (void)signal, (void)what;
    service->stopping = true;
    exit_after(service, LAST_PARTS_WAIT_S);
    step_socket_stop(service->socket);
    on_change(service);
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

static struct event_base *create_loop(void)
{
    struct event_config *options = allocated(event_config_new());

    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                       EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *loop = allocated(event_base_new_with_config(options));
    event_config_free(options);
    return loop;
}

/* Returns the exit status. */
static int serve(struct collector *collector)
{
    struct event_base *loop = collector->loop;
    struct service service = {.collector = collector};
    struct event *terminate = allocated(evsignal_new(loop, SIGTERM, on_terminate, &service));

    service.exit_timer = allocated(evtimer_new(loop, on_exit_timer, loop));
    service.stream = part_stream_create(loop, PART_STREAM_FD, on_change, &service);
    service.socket =
        step_socket_create(collector, LISTENER_FD, service.stream, on_change, &service);
    event_add(terminate, NULL);
    exit_after(&service, MAX(collector->config->collector.linger_s, FIRST_STEP_WAIT_S));

    event_base_dispatch(loop);

    step_socket_stop(service.socket);
    bool delivered = part_stream_is_empty(service.stream);
    step_socket_destroy(service.socket);
    part_stream_destroy(service.stream);
    event_free(service.exit_timer);
    event_free(terminate);
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns the exit status, or -1 with an error. */
static int run(const char *config_path, struct error *error)
{
    struct config config;

    if (!is_socket(LISTENER_FD, SOCK_SEQPACKET) || !is_socket(PART_STREAM_FD, SOCK_STREAM))
        return error_set(error, "descriptors 3 and 4 are not its sockets: dcprofd starts this "
                                "program, and `dcprof run` does so without Slurm");
    if (config_load(&config, config_path, error) < 0)
        return -1;
    allow_many_descriptors();
    mallopt(M_ARENA_MAX, 1); /* so that what the loading threads free can be given back */
    signal(SIGPIPE, SIG_IGN);

    struct event_base *loop = create_loop();
    struct collector *collector = collector_create(&config, config_path, loop, layer_ops);
    int status = capabilities_drop(error);

    if (status == 0)
        status = serve(collector);
    collector_destroy(collector);
    event_base_free(loop);
    return status;
}

int main(int argc, char **argv)
{
    struct error error;

    log_init("dcprof-collector", true);
    if (argc != 3 || strcmp(argv[1], "--config") != 0) {
        fputs("usage: dcprof-collector --config FILE\n", stderr);
        return EXIT_USAGE;
    }

    int status = run(argv[2], &error);
    if (status >= 0)
        return status;
    log_line("%s", error.text);
    return EXIT_FAILURE;
}
