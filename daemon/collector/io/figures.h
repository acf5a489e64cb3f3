/* From the hooks' counters for a file to the profile's. */
#pragma once

#include "bpf/io/io.h"
#include "lib/profile/profile.h"

/* Makes `now` the increase over `before`, and `before` what `now` was. */
void figures_take_use(struct use_figures *now, struct use_figures *before);

/* `into` has been through record_zero. */
void figures_add_use(struct file_use *into, const struct use_figures *figures);
struct io_counters figures_sum_up(const struct use_figures *figures);
