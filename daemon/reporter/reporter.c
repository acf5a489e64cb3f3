#include "daemon/reporter/reporter.h"

#include "lib/util/fd_passing.h"

void reporter_wake(struct reporter *reporter)
{
    loop_timer_set(reporter->wakeup, 0);
}

void reporter_ask_dcprofd(enum reporter_request_type type, uint32_t relay, int fd)
{
    struct reporter_request request = {type, relay};

    fd_passing_send(REPORTER_REQUEST_FD, &request, sizeof request, fd);
}
