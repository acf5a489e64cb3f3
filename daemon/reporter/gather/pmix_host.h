/* The embedded PMIx server, through which relays that were started independently form an MPI
 * world. Each world has one rank on this node.
 *
 * PMIx listens on loopback and believes what a client says of itself, so a world's name is a
 * secret. A local user can still stall the server; its calls therefore run in a worker, and the
 * worst outcome is a direct upload. Handlers run in the loop. */
#pragma once

#include "daemon/reporter/gather/peer_message.h"
#include "daemon/reporter/reporter.h"

struct mpi_world {
    char name[WORLD_NAME_BYTES];
    uint32_t rank, size;
};

struct pmix_handler {
    /* With the rank's environment, as NUL-terminated NAME=VALUE; or NULL and the reason. */
    void (*on_registered)(void *context, const struct buffer *settings, const char *reason);
    /* Every rank's data, joined, must come back through pmix_rank_finish_fence. */
    void (*on_fence)(void *context, const void *data, size_t length);
};

/* Only once in a process. It changes the environment, so it must come before any thread. */
struct pmix_host *pmix_host_create(struct reporter *reporter);
/* Starts the server in the background, unless that is done. It must come before pmix_rank_create.
 */
void pmix_host_start(struct pmix_host *host);

struct pmix_rank *pmix_rank_create(struct pmix_host *host, const struct mpi_world *world,
                                   const struct pmix_handler *handler, void *context);
void pmix_rank_finish_fence(struct pmix_rank *rank, const void *data, size_t length);
void pmix_rank_destroy(struct pmix_rank *rank);
