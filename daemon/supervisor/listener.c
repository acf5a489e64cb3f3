#include "daemon/supervisor/listener.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int listener_check(struct error *error)
{
    int listening = 0;
    socklen_t size = sizeof listening;

    getsockopt(STEP_LISTENER_FD, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
    return listening ? 0 : error_set(error, "descriptor 3 is not a listening socket");
}

bool listener_has_waiting_step(void)
{
    struct pollfd listener = {STEP_LISTENER_FD, POLLIN, 0};

    return poll(&listener, 1, 0) > 0 && listener.revents == POLLIN;
}

int listener_probe(void)
{
    struct sockaddr_un address;
    socklen_t size = sizeof address;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (connection < 0)
        return -1;
    if (getsockname(STEP_LISTENER_FD, (struct sockaddr *)&address, &size) == 0 &&
        connect(connection, (struct sockaddr *)&address, size) == 0 &&
        shutdown(connection, SHUT_WR) == 0)
        return connection;
    close(connection);
    return -1;
}

bool listener_probe_is_answered(int connection)
{
    return poll(&(struct pollfd){connection, POLLIN, 0}, 1, 0) != 0;
}
