/* Mistakes with TCP, all between sockets of this process on loopback. See flaws.h. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "flaws.h"

#define LOSSY_HOST (INADDR_LOOPBACK + 76)

static in_addr_t host = INADDR_LOOPBACK;
static struct sockaddr_in address;

static int bound_socket(void)
{
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    socklen_t length = sizeof address;

    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(host)};
    MUST(bind(fd, (struct sockaddr *)&address, length));
    MUST(getsockname(fd, (struct sockaddr *)&address, &length));
    return fd;
}

static int listening_socket(int backlog)
{
    int fd = bound_socket();

    MUST(listen(fd, backlog));
    return fd;
}

/* -1 if it is refused. */
static int try_connect(void)
{
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));

    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

/* The client starts before its server listens. */
static void failed_connects(bool flawed)
{
    int server = bound_socket();

    for (int i = 0; flawed && i < 12 && try_connect() < 0; i++)
        usleep(50000);
    MUST(listen(server, 8));
    MUST(try_connect());
}

/* A full backlog drops the second request, which is sent again a second later. */
static void slow_connects(bool flawed)
{
    int server = listening_socket(flawed ? 0 : 8);

    MUST(try_connect());
    if (MUST(fork()) == 0) {
        usleep(500000);
        MUST(accept(server, NULL, NULL));
        _exit(0);
    }
    MUST(try_connect());
    wait(NULL);
}

static void connection_churn(bool flawed)
{
    int server = listening_socket(8);
    char byte = 0;

    for (int connection = 0; connection < (flawed ? 3000 : 1); connection++) {
        int client = MUST(try_connect());
        int served = MUST(accept(server, NULL, NULL));

        for (int request = 0; request < (flawed ? 1 : 3000); request++) {
            MUST(write(client, &byte, 1));
            MUST(read(served, &byte, 1));
        }
        close(client);
        close(served);
    }
}

/* The flaw is the link's: the test makes its node lose packets to 127.0.0.77. */
static void retransmits(bool flawed)
{
    static char block[1400];

    host = flawed ? LOSSY_HOST : host;

    int server = listening_socket(8);
    int client = MUST(try_connect());
    int served = MUST(accept(server, NULL, NULL));

    MUST(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    for (int batch = 0; batch < 300; batch++) {
        for (int i = 0; i < 10; i++)
            MUST(send(client, block, sizeof block, MSG_EOR));
        for (int i = 0; i < 10; i++)
            MUST(recv(served, block, sizeof block, MSG_WAITALL));
    }
}

int main(int argc, char **argv)
{
    static const struct flaw flaws[] = {
        {"failed_connects", failed_connects},
        {"slow_connects", slow_connects},
        {"connection_churn", connection_churn},
        {"retransmits", retransmits},
        {0},
    };

    return run_flaw(flaws, argc, argv);
}
