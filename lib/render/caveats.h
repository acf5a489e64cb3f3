/* What a reader must know before trusting a profile's figures, a sentence each. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

enum caveat_kind {
    CAVEAT_INCOMPLETE,   /* figures that are shown are too low: even a brief report says so */
    CAVEAT_NOT_MEASURED, /* something was not looked at */
};

struct caveat {
    enum caveat_kind kind;
    bool is_in_phrases; /* phrases.h prints it beside the figures, so a short report omits it */
    char *text;
};

struct caveats {
    struct caveat *items;
    size_t count;
};

struct caveats caveats_of(const struct profile *profile);
void caveats_free(struct caveats *caveats);

/* "mapped files and io_uring": the ways in which the job moved bytes that no figure counts. */
void profile_list_uncounted(const struct profile *profile, struct buffer *out);

/* Whether the job runs and has sent only totals, so that an empty table does not mean "none". */
bool profile_awaits_tables(const struct profile *profile);
/* How much older than a running job's totals the table is; 0 if it is as new, or nearly. */
int64_t profile_table_age_us(const struct profile *profile, const struct table *table);

/* Whether the syscall hooks missed calls, so that file and syscall figures are lower bounds. */
static inline bool profile_missed_calls(const struct profile *profile)
{
    return profile->quality.hooks.syscall_coverage < 1;
}
