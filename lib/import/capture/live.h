/* Captures from an interface. With the kernel's PACKET_FANOUT_HASH, each thread has a
 * socket of its own, and gets both directions of its connections. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/error.h"

struct live_options {
    const char *interface;
    const char *filter; /* in tcpdump's language, or NULL */
    const char *node;
    int threads;
    int buffer_bytes; /* for each thread */
    bool promiscuous;
};

/* It starts paused. The options must outlive it. */
struct live_capture *live_create(const struct live_options *options);
/* Packets are counted from its return on. */
int live_resume(struct live_capture *capture, struct error *error);
/* Counts what has arrived, and closes the sockets. Connections and counts are kept. It fails if a
 * thread did, as when the interface went away. */
int live_pause(struct live_capture *capture, struct error *error);

/* These two may be called while it runs. */
int64_t live_packets(const struct live_capture *capture);
bool live_has_failed(const struct live_capture *capture);

/* Destroys a paused capture. */
struct profile *live_finish(struct live_capture *capture);
