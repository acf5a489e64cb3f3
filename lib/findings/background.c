#include "lib/findings/background.h"

#include "lib/util/address.h"

enum {
    FIRST_X11_PORT = 6000,
    LAST_X11_PORT = 6009,
};

bool file_use_is_loading(const struct file_use *use)
{
    return use->writes <= 0 && use->mapped_bytes > or_zero(use->read_bytes);
}

bool is_display_probe(const char *local, int64_t port)
{
    return port >= FIRST_X11_PORT && port <= LAST_X11_PORT &&
           (!local || address_is_loopback(local));
}

bool process_is_infrastructure(const struct process_row *process)
{
    const struct net_counters *net = &process->counters.net;

    /* A rank may have connected only to PMIx, and accepted all else. */
    return !known(process->rank) && net->connects > 0 &&
           net->infrastructure_connects == net->connects;
}
