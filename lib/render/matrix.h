/* Who sent how much to whom, inside the job. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

/* By rank where ranks are known, else by node, in at most `size` rows. Nothing without links. */
void matrix_write(const struct profile *profile, int size, int indent, struct terminal *terminal);
