/* The original profiler's routes and pages, on 127.0.0.1, in a thread of their own. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/error.h"

/* Answers only this user and root, unless `any_user`. It runs until the process ends. */
struct web *web_start(uint16_t port, bool any_user, struct error *error);
/* Takes the profile. */
void web_show(struct web *web, struct profile *profile);
