/* What hooks that run on a budget share with their governor, daemon/collector/budget/governor.h. */
#pragma once

#include <linux/types.h>

#define NO_ALARM (~0ULL)

/* What the hooks have cost one CPU so far. */
struct hook_meter {
    __u64 spent_ns;
    __u64 alarm_ns; /* the collector is woken when spent_ns reaches this */
    /* Spent by a program that stands in for the detached hooks. It counts against the budget too,
     * but is kept apart because that program may interrupt a hook. */
    __u64 background_ns;
};

/* Only the governor writes it. */
struct hook_state {
    __u64 detached_ns; /* when the hooks were last detached; 0 while they are attached */
    __u32 window;      /* rises each time that they are attached */
};
