/* The JSON that dcprof itself writes: a profile, or a batch of parts. */
#pragma once

#include "lib/import/input.h"

/* Whether it begins as a JSON object does. */
bool saved_is_json(struct span head);
/* The whole text, which lasts as long as the input. */
int saved_read_text(struct input *input, struct span *text, struct error *error);
