/* Two finished profiles, side by side. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

void render_comparison(const struct profile *a, const struct profile *b, struct terminal *terminal);
/* {"a": RUN, "b": RUN, "changes": [...], "changed_libraries": [...]}; a RUN has job, quality,
 * totals and findings. */
void render_comparison_json(const struct profile *a, const struct profile *b, struct buffer *out);
