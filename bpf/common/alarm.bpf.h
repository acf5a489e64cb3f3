/* The BPF side of a governor (daemon/collector/budget/governor.h): the hooks charge their cost to a
 * meter, and wake the collector so that it need not poll. */
#pragma once

#include "bpf/common/governor.h"
#include "bpf/common/kernel.bpf.h"
#include "bpf/common/member.h"

enum {
    ALARM_RING_BYTES = 4096 /* the least that a ring may have */
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, ALARM_RING_BYTES);
} alarms SEC(".maps");

struct hook_state hook_state;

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

static __always_inline void charge_meter(struct hook_meter *meter, __u64 cost_ns)
{
    meter->spent_ns += cost_ns;
    raise_alarm_at(&meter->alarm_ns, meter->spent_ns);
}
