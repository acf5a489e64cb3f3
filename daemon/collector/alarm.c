#include "daemon/collector/alarm.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

struct alarm {
    void (*on_alarm)(void *context);
    void *context;
    struct ring_buffer *ring;
    struct event *raised, *timer;
};

static int ignore_record(void *unused, void *data, size_t size)
{
    (void)unused, (void)data, (void)size;
    return 0;
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct alarm *alarm = context;

    (void)fd, (void)what;
    ring_buffer__consume(alarm->ring);
    alarm->on_alarm(alarm->context);
}

struct alarm *alarm_create(struct event_base *loop, const struct bpf_map *ring,
                           void (*on_alarm)(void *context), void *context, struct error *error)
{
    int fd = bpf_map__fd(ring);
    struct ring_buffer *mapped = ring_buffer__new(fd, ignore_record, NULL, NULL);

    if (!mapped) {
        error_errno(error, "cannot map the ring of alarms");
        return NULL;
    }

    struct alarm *alarm = xcalloc(1, sizeof *alarm);
    alarm->on_alarm = on_alarm;
    alarm->context = context;
    alarm->ring = mapped;
    alarm->raised = allocated(event_new(loop, fd, EV_READ | EV_PERSIST, on_event, alarm));
    alarm->timer = allocated(evtimer_new(loop, on_event, alarm));
    event_add(alarm->raised, NULL);
    return alarm;
}

void alarm_destroy(struct alarm *alarm)
{
    if (!alarm)
        return;
    event_free(alarm->raised);
    event_free(alarm->timer);
    ring_buffer__free(alarm->ring);
    free(alarm);
}

void alarm_set_timer(struct alarm *alarm, int64_t wait_ns)
{
    int64_t wait_us = wait_ns / 1000 + 1;

    if (wait_ns == INT64_MAX)
        event_del(alarm->timer);
    else
        event_add(alarm->timer, &(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S});
}
