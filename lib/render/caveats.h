/* What a reader must know before trusting a profile's figures, a sentence each. */
#pragma once

#include "lib/profile/profile.h"

enum caveat_kind {
    CAVEAT_INCOMPLETE, /* figures that are shown are too low: even a brief report says so */
    CAVEAT_UNSEEN,     /* something was not looked at */
};

struct caveat {
    enum caveat_kind kind;
    char *text;
};

struct caveats {
    struct caveat *items;
    size_t count;
};

struct caveats caveats_of(const struct profile *profile);
void caveats_free(struct caveats *caveats);

/* Whether the syscall hooks missed calls, so that file and syscall figures are lower bounds. */
static inline bool profile_missed_calls(const struct profile *profile)
{
    return profile->quality.hooks.syscall_coverage < 1;
}
