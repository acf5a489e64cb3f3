/* The sections of a report, in full. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

#define ALL_SECTIONS UINT32_MAX

/* NULL past the last. */
const char *section_name(size_t index);
/* The name of the profile's table that the section shows first. */
const char *section_table(size_t index);
/* With `explain`, a section that has nothing to show says why. */
void section_write(size_t index, const struct profile *profile, bool explain,
                   struct terminal *terminal);
