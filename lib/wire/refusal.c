#include "lib/wire/refusal.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/wire/step_message.h"

void refuse_waiting_steps(int listener, const char *reason)
{
    struct step_reply reply = {.header = {STEP_PROTOCOL_VERSION, STEP_REPLY}};
    struct pollfd waiting = {.fd = listener, .events = POLLIN};
    int connection;

    snprintf(reply.refusal, sizeof reply.refusal, "%s", reason ?: "");
    while (poll(&waiting, 1, 0) > 0 && (connection = accept(listener, NULL, NULL)) >= 0) {
        if (reason)
            send(connection, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT);
        close(connection);
    }
}
