/* tcp_ring NAME BYTES: Slurm's task r sends (r + 1) * BYTES to the next task and gets BYTES / 2
 * back. Tasks take turns to send from the main thread, another thread and a child. They find each
 * other through the files NAME.RANK, and start once the file NAME.wait does not exist. */
#include <ifaddrs.h>
#include <net/if.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/workloads/tcp_sockets.h"

static const char *name;
static long rank, size, bytes;

static char *file_of(const char *prefix, long owner)
{
    char *path;

    MUST(asprintf(&path, "%s%s.%ld", name, prefix, owner));
    return path;
}

static const char *node_address(void)
{
    struct ifaddrs *all;

    MUST(getifaddrs(&all));
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            !(each->ifa_flags & IFF_LOOPBACK))
            return inet_ntoa(((struct sockaddr_in *)each->ifa_addr)->sin_addr);
    errx(1, "this node has no address");
}

static int publish_listener(void)
{
    const char *host = node_address();
    FILE *file = fopen(file_of(".new", rank), "w");
    int port, listener = listen_on(host, &port);

    if (!file || fprintf(file, "%s %d\n", host, port) < 0 || fclose(file) != 0)
        err(1, "cannot publish the address");
    MUST(rename(file_of(".new", rank), file_of("", rank)));
    return listener;
}

static void *send_to_next(void *unused)
{
    const char *path = file_of("", (rank + 1) % size);
    char host[64], port[16];
    FILE *file;

    while (!(file = fopen(path, "r")))
        usleep(10000);
    if (fscanf(file, "%63s %15s", host, port) != 2)
        errx(1, "cannot read %s", path);

    int fd = connect_to(host, number(port));
    send_bytes(fd, (rank + 1) * bytes);
    receive_bytes(fd, bytes / 2);
    return unused;
}

static void *serve_previous(void *listener)
{
    int fd = MUST(accept(*(int *)listener, NULL, NULL));

    receive_bytes(fd, ((rank + size - 1) % size + 1) * bytes);
    send_bytes(fd, bytes / 2);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t server, sender;
    char *gate;

    if (argc != 3)
        errx(2, "usage: tcp_ring NAME BYTES");
    name = argv[1];
    bytes = number(argv[2]);
    rank = number(getenv("SLURM_PROCID"));
    size = number(getenv("SLURM_NTASKS"));

    int listener = publish_listener();
    MUST(asprintf(&gate, "%s.wait", name));
    while (access(gate, F_OK) == 0)
        usleep(10000);
    if (rank % 3 == 2 && MUST(fork()) == 0) {
        send_to_next(NULL);
        return 0;
    }
    pthread_create(&server, NULL, serve_previous, &listener);
    if (rank % 3 == 0) {
        send_to_next(NULL);
    } else if (rank % 3 == 1) {
        pthread_create(&sender, NULL, send_to_next, NULL);
        pthread_join(sender, NULL);
    }
    pthread_join(server, NULL);
    wait_for_children();
    return 0;
}
