/* The tables, and their versions. */
#pragma once

#include <stdint.h>

#include "server/store/store.h"

/* Whether this release can use a database with that application_id and user_version. */
int schema_check(int64_t application, int64_t version, struct error *error);
