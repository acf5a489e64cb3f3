/* Slurm's compressed node lists, such as n[01-16,20],gpu[1-2]-ib, without linking Slurm. */
#pragma once

#include <stddef.h>

#include "lib/util/error.h"

enum {
    HOSTLIST_MAX_NAMES = 1 << 17,
    HOSTLIST_MAX_NAME_BYTES = 64, /* with the NUL */
};

struct hostlist {
    char **names;
    size_t count;
};

/* The text may come from a user: names hold only letters, digits and `-_.`. */
int hostlist_expand(const char *text, struct hostlist *list, struct error *error);
void hostlist_free(struct hostlist *list);
