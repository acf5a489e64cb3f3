/* tcp_fill HOST PORT: sends until the socket takes no more, prints how much that was, and exits
 * with most of it still queued. */
#include <stdio.h>

#include "tests/workloads/tcp_sockets.h"

int main(int argc, char **argv)
{
    static const char zeros[65536];
    long total = 0;

    if (argc != 3)
        errx(2, "usage: tcp_fill HOST PORT");

    int fd = connect_to(argv[1], number(argv[2]));
    for (long sent; (sent = send(fd, zeros, sizeof zeros, MSG_DONTWAIT)) > 0;)
        total += sent;
    printf("%ld\n", total);
    return 0;
}
