#include "daemon/collector/capabilities.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "lib/util/alloc.h"

#define BIT(capability) (UINT64_C(1) << (capability))

static bool holds(cap_t set, cap_value_t capability)
{
    cap_flag_value_t value = CAP_CLEAR;

    cap_get_flag(set, capability, CAP_PERMITTED, &value);
    return value == CAP_SET;
}

int capabilities_drop(struct error *error)
{
    cap_t held = allocated(cap_get_proc());
    cap_t kept = allocated(cap_init());
    int result = 0;

    /* Some container runtimes know only the older capability, which implies the two. */
    uint64_t wanted = holds(held, CAP_BPF) && holds(held, CAP_PERFMON)
                          ? BIT(CAP_BPF) | BIT(CAP_PERFMON)
                          : BIT(CAP_SYS_ADMIN);

    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        if (wanted & BIT(capability) && holds(held, capability)) {
            cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
            cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
        } else if (holds(held, CAP_SETPCAP) && cap_drop_bound(capability) < 0) {
            result = error_errno(error, "cannot give up capabilities");
        }
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || cap_set_proc(kept) < 0)
        result = error_errno(error, "cannot give up capabilities");
    cap_free(held);
    cap_free(kept);
    return result;
}
