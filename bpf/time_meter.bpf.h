/* What the time layer costs each CPU, and the alarm that it raises when the scheduler's hooks have
 * had their allowance. The collector therefore never polls. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/time.h"

struct time_meter time_meters[METERED_CPUS] __attribute__((aligned(64)));

/* When the scheduler's hooks were last detached; 0 while they are attached. */
__u64 hooks_gone_ns;
/* Of getting in and out of a hook, which its own clock cannot see. */
const volatile __u64 hook_entry_ns;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} alarms SEC(".maps");

static __always_inline struct time_meter *this_meter(void)
{
    return &time_meters[opaque(bpf_get_smp_processor_id()) % METERED_CPUS];
}

/* Each run of a scheduler's hook ends here. */
static __always_inline int meter_hook(__u64 work_ns)
{
    struct time_meter *meter = this_meter();
    __u64 spent_ns = meter->hooks_ns += hook_entry_ns + work_ns;

    if (spent_ns >= meter->alarm_ns &&
        !bpf_ringbuf_output(&alarms, &spent_ns, sizeof spent_ns, BPF_RB_FORCE_WAKEUP))
        meter->alarm_ns = NO_ALARM;
    return 0;
}
