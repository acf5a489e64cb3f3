/* A reading as the object that `dcprof watch --json` prints. */
#pragma once

#include "cli/watch/reading.h"
#include "lib/util/buffer.h"

void reading_append_json(const struct reading *reading, struct buffer *out);
