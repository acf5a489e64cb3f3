/* This node's rank in a group's MPI world: a dcprof-relay process, and its place in PMIx. */
#pragma once

#include "daemon/reporter/gather/peer.h"
#include "daemon/reporter/gather/pmix_host.h"

/* None of these may destroy the relay. */
struct relay_handler {
    void (*on_fence)(void *context, const void *data, size_t length);
    void (*on_ready)(void *context);
    /* For the other ranks. */
    void (*on_sent)(void *context);
    /* For rank 0. The relay is not trusted, so neither are these arguments. */
    void (*on_received)(void *context, uint32_t rank, const void *data, size_t length);
    void (*on_failed)(void *context, const char *reason);
};

/* Unless the site names an interface, MPI uses the one on which `peer` is connected. */
struct relay *relay_create(struct reporter *reporter, const struct mpi_world *world,
                           const struct peer *peer, const struct relay_handler *handler,
                           void *context, struct error *error);
/* Kills it. Accepts NULL. */
void relay_destroy(struct relay *relay);

void relay_finish_fence(struct relay *relay, const void *data, size_t length);
void relay_send(struct relay *relay, const struct buffer *data);
void relay_expect(struct relay *relay, uint32_t rank, uint32_t length);
void relay_forget(struct relay *relay, uint32_t rank);
