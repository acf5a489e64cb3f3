/* A profile in Chrome's trace event format, which ui.perfetto.dev opens. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

/* The profile must have a start time. */
void render_trace(const struct profile *profile, struct buffer *out);
