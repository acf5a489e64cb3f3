#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/threads.h"
#include "lib/import/capture/live.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"

enum {
    OPTION_THREADS = 1,
    OPTION_DURATION,
    OPTION_COUNT,
    OPTION_FILTER,
    OPTION_BUFFER,
    OPTION_PROMISCUOUS,
};

enum {
    DEFAULT_BUFFER_MIB = 16,
    MAX_BUFFER_MIB = 1024,
    CHECK_EVERY_NS = 20000000,
};

struct capture_arguments {
    struct live_options live;
    struct output_options output;
    double duration_s; /* or 0 */
    int64_t count;     /* or 0 */
};

static int take_option(struct capture_arguments *arguments, int option, char **argv)
{
    int64_t mib;

    switch (option) {
    case OPTION_THREADS:
        return threads_option(optarg, &arguments->live.threads);
    case OPTION_DURATION:
        if (!parse_real(optarg, 0.001, 1e9, &arguments->duration_s))
            return usage_error("--duration takes seconds above 0, not '%s'", optarg);
        return 0;
    case OPTION_COUNT:
        if (!parse_int(optarg, 1, INT64_MAX, &arguments->count))
            return usage_error("--count takes a number of packets above 0, not '%s'", optarg);
        return 0;
    case OPTION_BUFFER:
        if (!parse_int(optarg, 1, MAX_BUFFER_MIB, &mib))
            return usage_error("--buffer takes 1 to %d MiB, not '%s'", MAX_BUFFER_MIB, optarg);
        arguments->live.buffer_bytes = (int)(mib << 20);
        return 0;
    case OPTION_FILTER:
        arguments->live.filter = optarg;
        return 0;
    case OPTION_PROMISCUOUS:
        arguments->live.promiscuous = true;
        return 0;
    default:
        return output_option(&arguments->output, option, argv);
    }
}

static int parse_arguments(struct capture_arguments *arguments, int argc, char **argv)
{
    static const struct option options[] = {
        {"threads", required_argument, NULL, OPTION_THREADS},
        {"duration", required_argument, NULL, OPTION_DURATION},
        {"count", required_argument, NULL, OPTION_COUNT},
        {"filter", required_argument, NULL, OPTION_FILTER},
        {"buffer", required_argument, NULL, OPTION_BUFFER},
        {"promiscuous", no_argument, NULL, OPTION_PROMISCUOUS},
        OUTPUT_LONG_OPTIONS,
        {0},
    };
    int option, status;

    while ((option = getopt_long(argc, argv, ":" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1)
        if ((status = take_option(arguments, option, argv)))
            return status;
    if (argc - optind != 1)
        return usage_error("capture takes one interface, such as eth0 or any");
    arguments->live.interface = argv[optind];
    return output_check(&arguments->output);
}

/* The main thread waits for these signals. The capture's threads inherit the mask, so none of them
 * is interrupted. */
static sigset_t block_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static bool is_done(const struct capture_arguments *arguments, const struct live_capture *capture,
                    int64_t start_us)
{
    double elapsed_s = (double)(clock_monotonic_us() - start_us) / US_PER_S;

    return live_has_failed(capture) ||
           (arguments->count > 0 && live_packets(capture) >= arguments->count) ||
           (arguments->duration_s > 0 && elapsed_s >= arguments->duration_s);
}

/* Leaves the capture paused. */
static int capture_until_done(const struct capture_arguments *arguments,
                              struct live_capture *capture, const sigset_t *signals,
                              struct error *error)
{
    int64_t start_us = clock_monotonic_us();
    bool paused = false;

    while (!is_done(arguments, capture, start_us)) {
        int signal = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = CHECK_EVERY_NS});

        if (signal == SIGINT || signal == SIGTERM)
            break;
        if (signal != (paused ? SIGUSR2 : SIGUSR1))
            continue;
        if ((paused ? live_resume(capture, error) : live_pause(capture, error)) < 0)
            return -1;
        paused = !paused;
        log_line("%s after %" PRId64 " packets", paused ? "paused" : "resumed",
                 live_packets(capture));
    }
    return live_pause(capture, error);
}

static void log_threads(const struct profile *profile)
{
    TABLE_FOR_EACH (const struct capture_thread_row, row, &profile->capture_threads)
        log_line("thread %" PRId64 ": %" PRId64 " packets accepted, %" PRId64 " dropped",
                 row->thread, row->accepted, row->dropped);
}

static int capture_and_write(const struct capture_arguments *arguments)
{
    struct live_capture *capture = live_create(&arguments->live);
    sigset_t signals = block_signals();
    struct error error;

    if (live_resume(capture, &error) < 0) {
        log_line("%s", error.text);
        profile_destroy(live_finish(capture));
        return EXIT_FAILURE;
    }
    log_line("capturing on %s; Ctrl-C ends it", arguments->live.interface);

    /* What was captured before a failure is still reported. */
    bool failed = capture_until_done(arguments, capture, &signals, &error) < 0;
    struct profile *profile = live_finish(capture);
    if (failed)
        log_line("%s", error.text);
    log_threads(profile);

    int status = output_write(profile, &arguments->output);
    profile_destroy(profile);
    return failed ? EXIT_FAILURE : status;
}

static int run(int argc, char **argv)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct capture_arguments arguments = {
        .live = {.node = gethostname(host, sizeof host - 1) == 0 ? host : NULL,
                 .threads = threads_default(),
                 .buffer_bytes = DEFAULT_BUFFER_MIB << 20},
    };

    return parse_arguments(&arguments, argc, argv) ?: capture_and_write(&arguments);
}

const struct command capture_command = {
    .name = "capture",
    .summary = "report on the TCP connections that cross a network interface",
    .help = "usage: sudo dcprof capture [OPTION]... INTERFACE\n\n"
            "Watches packet headers until Ctrl-C, then reports each connection's bytes,\n"
            "retransmissions, handshake and lifetime. SIGUSR1 pauses it and SIGUSR2 resumes it.\n\n"
            "  --duration SECONDS end after this long\n"
            "  --count N          end once at least N packets are counted\n"
            "  --filter TEXT      only packets that match, in tcpdump's language\n"
            "  --threads N        threads, each with a socket of its own\n"
            "  --buffer MIB       each thread's buffer in the kernel (default 16)\n"
            "  --promiscuous      also packets meant for other machines\n"
            "\n" OUTPUT_HELP "\n"
            "example:\n"
            "  sudo dcprof capture --duration 30 --filter 'port 2049' eth0\n",
    .run = run,
};
