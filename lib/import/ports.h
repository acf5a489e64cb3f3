/* Which end of a connection is the server, where its start was not seen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The lower port, except that NFS clients call from a reserved one. Both ends of a connection get
 * the same answer, so they still pair. */
static inline bool port_seems_server(int64_t port, int64_t other_port)
{
    enum {
        NFS_PORT = 2049
    };

    return port == NFS_PORT || (other_port != NFS_PORT && port < other_port);
}
