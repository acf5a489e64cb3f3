/* The server's lists as tables for a terminal. docs/reference/api.md gives their JSON. */
#pragma once

#include "lib/util/json.h"

enum listing {
    LISTING_OWN_JOBS,
    LISTING_ALL_JOBS,
    LISTING_LOAD,
    LISTING_MOUNTS,
    LISTING_NODES,
};

/* With `runs`, jobs show the run that picks each attempt. Returns how many rows there were. */
size_t listing_print(enum listing listing, struct json_object *answer, bool runs);
