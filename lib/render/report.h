/* A finished profile as text for a person. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

/* A few lines, for the end of srun. */
void render_brief(const struct profile *profile, struct terminal *terminal);
/* One screen. `with_processes` lists them even where there are ranks to speak of. */
void render_report(const struct profile *profile, bool with_processes, struct terminal *terminal);
/* Some sections in full: bit i asks for section_name(i). */
void render_sections(const struct profile *profile, uint32_t sections, struct terminal *terminal);
