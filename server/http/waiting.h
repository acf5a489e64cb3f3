/* Requests that wait for an upload. Each holds a thread and a connection, so a user has an
 * allowance. */
#pragma once

#include "server/http/request.h"

/* Takes one of the viewer's waits until the request ends, or refuses it. */
bool waiting_begin(struct request *request);
void waiting_end(struct request *request);

enum wait_result {
    WAIT_NOTIFIED,
    WAIT_TIMED_OUT,
    WAIT_ABORTED, /* the client has gone, or the server is stopping */
};

/* As notifier_wait. */
enum wait_result waiting_for(struct request *request, struct notifier *notifier, uint64_t count,
                             int64_t until_us);
