#include "daemon/collector/events.h"

#include <unistd.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/process.h"
#include "daemon/collector/quota.h"
#include "lib/util/alloc.h"

enum {
    FLUSH_TRIES = 100,
    FLUSH_PAUSE_US = 200,
};

void events_handle(struct collector *collector, const struct event_header *event, size_t size)
{
    struct step *step = step_find(collector, event->step);

    if (!step)
        return;
    step->drained_bytes += size;
    quota_release(step, SHARED_EVENT_BYTES, (int64_t)size);
    if (event->layer)
        layers_handle_event(step, event, size);
    else
        process_handle_event(step, event);
}

/* A drain stops after one ringful, so that a flood cannot keep the collector from its other work.
 * That still covers all that was in the ring when it began. */
static int on_record(void *context, void *record, size_t size)
{
    struct collector *collector = context;

    events_handle(collector, record, size);
    collector->ring.bytes_this_drain += size;
    return collector->ring.bytes_this_drain < EVENT_RING_BYTES ? 0 : -1;
}

void events_drain(struct collector *collector)
{
    struct event_ring *ring = &collector->ring;
    uint64_t began_ns = ktime_now_ns();

    if (!ring->buffer)
        return;
    ring->bytes_this_drain = 0;
    ring_buffer__consume(ring->buffer);
    ring->drained_until_ns = began_ns;
}

void events_drain_for(const struct step *step, uint64_t process)
{
    if (!step_find_process(step, process))
        events_drain(step->collector);
}

/* One drain may not be enough: a record that another CPU is still writing hides those behind it. */
void events_flush(const struct step *step)
{
    uint64_t queued = step->shared->queued_bytes;

    for (int tries = 0; tries < FLUSH_TRIES && step->drained_bytes < queued; tries++) {
        usleep(FLUSH_PAUSE_US);
        events_drain(step->collector);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *collector)
{
    (void)fd, (void)what;
    events_drain(collector);
    processes_retire(collector);
}

int events_open(struct collector *collector, struct error *error)
{
    struct event_ring *ring = &collector->ring;
    int fd = loader_shared_map_fd(collector->loader, "events");

    ring->buffer = ring_buffer__new(fd, on_record, collector, NULL);
    if (!ring->buffer)
        return error_errno(error, "cannot map the ring of events");
    ring->readable =
        allocated(event_new(collector->loop, fd, EV_READ | EV_PERSIST, on_readable, collector));
    event_add(ring->readable, NULL);
    return 0;
}

void events_close(struct collector *collector)
{
    if (collector->ring.readable)
        event_free(collector->ring.readable);
    ring_buffer__free(collector->ring.buffer);
    collector->ring = (struct event_ring){0};
}
