/* fork_flood CHILDREN AT_ONCE BYTES: starts children in batches of AT_ONCE. Each writes BYTES to
 * /dev/null, and exits when its batch is complete. */
#include <fcntl.h>

#include "tests/workloads/tcp_sockets.h"

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: fork_flood CHILDREN AT_ONCE BYTES");
    long left = number(argv[1]), at_once = number(argv[2]), bytes = number(argv[3]);
    int sink = MUST(open("/dev/null", O_WRONLY));

    while (left > 0) {
        int batch[2];

        MUST(pipe(batch));
        for (long i = 0; i < at_once && left > 0; i++, left--) {
            if (MUST(fork()) != 0)
                continue;
            char *data = calloc(1, bytes + 1);
            close(batch[1]);
            _exit(write(sink, data, bytes) != bytes || read(batch[0], data, 1) != 0);
        }
        close(batch[0]);
        close(batch[1]);
        wait_for_children();
    }
    return 0;
}
