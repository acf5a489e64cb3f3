#include "lib/util/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

enum {
    ENTRY_BYTES = 16 * 1024,
    MAX_GROUP_BYTES = 16 << 20,
};

static int fill(struct account *account, const struct passwd *entry)
{
    account->uid = entry->pw_uid;
    account->gid = entry->pw_gid;
    snprintf(account->name, sizeof account->name, "%s", entry->pw_name);
    return 0;
}

int account_by_name(const char *name, struct account *account, struct error *error)
{
    struct passwd entry, *found;
    char strings[ENTRY_BYTES];

    if (getpwnam_r(name, &entry, strings, sizeof strings, &found) != 0 || !found)
        return error_set(error, "there is no user '%s' on this machine", name);
    return fill(account, found);
}

int account_by_uid(uid_t uid, struct account *account, struct error *error)
{
    struct passwd entry, *found;
    char strings[ENTRY_BYTES];

    if (getpwuid_r(uid, &entry, strings, sizeof strings, &found) != 0 || !found)
        return error_set(error, "there is no user with uid %u on this machine", uid);
    return fill(account, found);
}

bool account_in_group(const struct account *account, const char *group)
{
    struct group entry, *found = NULL;
    char *strings = NULL;

    for (size_t size = ENTRY_BYTES; size <= MAX_GROUP_BYTES; size *= 4) {
        strings = xreallocarray(strings, size, 1);
        if (getgrnam_r(group, &entry, strings, size, &found) != ERANGE)
            break;
    }
    bool member = found && found->gr_gid == account->gid;
    for (size_t i = 0; found && !member && found->gr_mem[i]; i++)
        member = strcmp(found->gr_mem[i], account->name) == 0;
    free(strings);
    return member;
}
