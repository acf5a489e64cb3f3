/* Requests that wait for news. Each holds a thread and a connection, so a user has an allowance. */
#pragma once

#include "server/http/request.h"

/* Takes one of the viewer's waits until the request ends, or refuses it. */
bool waiting_begin(struct request *request);
void waiting_end(struct request *request);

enum wakening {
    WOKEN_BY_BELL,
    WOKEN_BY_DEADLINE,
    WOKEN_TO_END, /* the client has gone, or the server is stopping */
};

/* As bell_wait. */
enum wakening waiting_for(struct request *request, struct bell *bell, uint64_t count,
                          int64_t until_us);
