/* Wakes the collector, so that it need not poll. daemon/collector/alarm.h is the other end. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/common/member.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} alarms SEC(".maps");

/* A ring that is too full for this has woken the collector already. */
static __always_inline void raise_alarm(void)
{
    __u64 nothing = 0;

    bpf_ringbuf_output(&alarms, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

/* The limit is lifted first: afterwards, the collector may already have set the next. */
static __always_inline void raise_alarm_at(__u64 *limit, __u64 value)
{
    if (value < *limit)
        return;
    *limit = NO_ALARM;
    raise_alarm();
}
