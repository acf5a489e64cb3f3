/* The clock that BPF programs read with bpf_ktime_get_ns. */
#pragma once

#include <stdint.h>

uint64_t ktime_now_ns(void);
int64_t wall_us_of_ktime(uint64_t ktime_ns);
