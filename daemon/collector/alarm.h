/* Calls a function when a BPF object raises its alarm (bpf/common/alarm.bpf.h), or a timer runs
 * out. */
#pragma once

#include "daemon/collector/layer.h"

struct alarm;

/* `ring` is the object's map `alarms`. */
struct alarm *alarm_create(struct event_base *loop, const struct bpf_map *ring,
                           void (*on_alarm)(void *context), void *context, struct error *error);
void alarm_destroy(struct alarm *alarm);

/* Replaces the timer's earlier setting; INT64_MAX stops it. */
void alarm_set_timer(struct alarm *alarm, int64_t wait_ns);
