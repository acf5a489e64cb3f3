/* A step's figures so far, as one node's part of its profile. */
#pragma once

#include "daemon/collector/layer.h"

/* The sum of all of the step's processes. The caller clears the record. */
void part_sum_totals(const struct step *step, struct totals *totals);

struct profile *part_build(struct step *step, enum part_kind kind);
/* Says that no final part will come. `reason` is a clause. */
struct profile *part_build_lost(const struct step *step, const char *reason);
/* Adds what a layer has cost the step's busiest CPU to quality.overhead_percent. */
void part_add_overhead(struct profile *part, const struct step *step, double cost_ns);
