/* What the time layer costs each CPU, and the alarm that it raises when the scheduler's hooks have
 * spent their allowance. The collector therefore never polls. */
#pragma once

#include "bpf/common/alarm.bpf.h"
#include "bpf/time/time.h"

struct time_meter time_meters[METERED_CPUS] __attribute__((aligned(64)));

/* The cost of entering and leaving a hook, which the hook cannot time itself. */
const volatile __u64 hook_entry_ns;

static __always_inline struct time_meter *this_meter(void)
{
    return &time_meters[opaque(bpf_get_smp_processor_id()) % METERED_CPUS];
}

/* Each run of a scheduler's hook ends here. */
static __always_inline int meter_hook(__u64 work_ns)
{
    charge_meter(&this_meter()->hooks, hook_entry_ns + work_ns);
    return 0;
}
