/* What the site allows a job, from [plugin]. stepd enforces it; srun asks too, to know whether
 * there will be a profile to wait for. */
#pragma once

#include <sys/types.h>

#include "lib/config/config.h"
#include "spank/request.h"

struct policy_subject {
    uid_t uid;
    const gid_t *groups;
    int group_count;
    const char *partition;
    bool has_whole_node;
};

/* Fills in what a job that asked for nothing gets, which is `off` unless the site says otherwise.
 */
int policy_default(const struct plugin_config *site, const char *partition,
                   struct profile_request *request, struct error *error);
/* Cuts the request down to what is allowed, or says why the job may not be profiled at all. */
int policy_apply(const struct plugin_config *site, const struct policy_subject *subject,
                 struct profile_request *request, struct error *error);
