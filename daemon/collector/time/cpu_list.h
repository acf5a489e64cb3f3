/* A mask of CPUs in the kernel's notation, such as 0-3,8. */
#pragma once

#include "bpf/time.h"

/* For the caller to free; NULL if the mask holds none of the first `cpu_count` CPUs. */
char *cpu_list_format(const __u64 mask[CPU_MASK_WORDS], int cpu_count);
