/* A finished profile as text for a terminal. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

void render_brief(const struct profile *profile, struct buffer *out);
