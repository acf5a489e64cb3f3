/* From the hooks' counters to the profile's. */
#pragma once

#include "bpf/io/io.h"
#include "lib/profile/profile.h"

/* Each makes `now` the increase over `before`, and `before` what `now` was. */
void figures_take_use(struct use_figures *now, struct use_figures *before);
void figures_take_call(struct call_figures *now, struct call_figures *before);

void figures_add_spread(struct histogram *into, const struct spread *spread);
/* `into` has been through record_zero. */
void figures_add_use(struct file_use *into, const struct use_figures *figures);
struct io_counters figures_sum_up(const struct use_figures *figures);
