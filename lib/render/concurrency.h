/* For how long a job kept how many CPUs busy. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

/* "CPUs busy at once: 0 for 50% of the time, 2 for 49%"; nothing if that was not measured. */
void phrase_concurrency(const struct profile *profile, struct buffer *out);
