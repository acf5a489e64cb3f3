/* Wakes the collector, so that it need not poll. daemon/collector/alarm.h is the other end. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/common/member.h"

enum {
    ALARM_RING_BYTES = 4096 /* the least that a ring may have */
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, ALARM_RING_BYTES);
} alarms SEC(".maps");

/* If the ring is full, the collector has been woken already. */
static __always_inline void raise_alarm(void)
{
    __u64 nothing = 0;

    bpf_ringbuf_output(&alarms, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

/* Raises the alarm once when `value` reaches the limit. The limit is cleared before the wake-up,
 * because afterwards the collector may already have set a new one. */
static __always_inline void raise_alarm_at(__u64 *limit, __u64 value)
{
    if (value < *limit)
        return;
    *limit = NO_ALARM;
    raise_alarm();
}
