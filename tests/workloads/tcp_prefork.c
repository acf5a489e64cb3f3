/* tcp_prefork HOST WORKERS CONNECTIONS BYTES ENDING: a prefork server and its client on one
 * machine. Worker w (from 1) is named "worker<w>" and serves w * CONNECTIONS requests of BYTES,
 * each with a reply of BYTES / 2. The process "client" makes them one after another. ENDING is how
 * they end:
 *
 *   close   both sides close
 *   reset   the client resets, before the worker closes
 *   hold    all stay open until standard input ends; "holding" is printed first */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tests/workloads/tcp_sockets.h"

static long bytes;
static const char *ending;

static int ends_by(const char *way)
{
    return strcmp(ending, way) == 0;
}

static void wait_for_end_of(int fd)
{
    char byte;

    while (read(fd, &byte, 1) > 0)
        continue;
}

static void work(int listener, long connections)
{
    for (long i = 0; i < connections; i++) {
        int fd = MUST(accept(listener, NULL, NULL));

        receive_bytes(fd, bytes);
        send_bytes(fd, bytes / 2);
        if (ends_by("reset"))
            wait_for_end_of(fd);
        if (!ends_by("hold"))
            close(fd);
    }
}

static void make_requests(const char *host, int port, long connections)
{
    struct linger at_once = {.l_onoff = 1};

    for (long i = 0; i < connections; i++) {
        int fd = connect_to(host, port);

        send_bytes(fd, bytes);
        receive_bytes(fd, bytes / 2);
        if (ends_by("reset"))
            MUST(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
        if (!ends_by("hold"))
            close(fd);
    }
    if (ends_by("hold"))
        puts("holding");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    struct rlimit files;
    int port;

    if (argc != 6)
        errx(2, "usage: tcp_prefork HOST WORKERS CONNECTIONS BYTES close|reset|hold");
    long workers = number(argv[2]), connections = number(argv[3]);
    bytes = number(argv[4]);
    ending = argv[5];
    MUST(getrlimit(RLIMIT_NOFILE, &files));
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}));

    int listener = listen_on(argv[1], &port);
    for (long w = 0; w <= workers; w++) {
        char name[32] = "client";

        if (MUST(fork()) != 0)
            continue;
        if (w > 0)
            snprintf(name, sizeof name, "worker%ld", w);
        prctl(PR_SET_NAME, name);
        if (w > 0)
            work(listener, w * connections);
        else
            make_requests(argv[1], port, connections * workers * (workers + 1) / 2);
        if (ends_by("hold"))
            wait_for_end_of(STDIN_FILENO);
        return 0;
    }
    wait_for_children();
    return 0;
}
