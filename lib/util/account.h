/* Users and groups, as the system's name service knows them. Safe in any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/util/error.h"

struct account {
    uid_t uid;
    gid_t gid;
    char name[256];
};

int account_by_name(const char *name, struct account *account, struct error *error);
int account_by_uid(uid_t uid, struct account *account, struct error *error);
/* Whether the group is the user's primary one or lists the user. */
bool account_in_group(const struct account *account, const char *group);
