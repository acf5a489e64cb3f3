/* The time layer's side in the kernel: its programs and their maps. */
#pragma once

#include "daemon/collector/time/sample_logs.h"
#include "daemon/collector/time/suspension.h"

/* Before the collector drops its capabilities. */
struct sampler *sampler_create(const struct sampling_config *config, sample_visitor visit_sample);
void sampler_destroy(struct sampler *sampler);
/* It does not use the event loop. After a failure, call sampler_unload. */
int sampler_load(struct sampler *sampler, struct collector *collector, struct error *error);
void sampler_unload(struct sampler *sampler);

/* The programs run while any step has begun and not ended. */
int sampler_step_begin(struct sampler *sampler, const struct step *step, struct error *error);
void sampler_step_end(struct sampler *sampler, uint32_t step);

/* Samples at the full rate again, for something that has just begun. */
void sampler_use_full_rate(struct sampler *sampler);
/* The layer's cost so far: for each time between two calls, that to the CPU that bore the most. */
int64_t sampler_cost_ns(struct sampler *sampler);

void sampler_read_samples(struct sampler *sampler);
struct suspension_reading sampler_suspension(const struct sampler *sampler, uint32_t step);
/* Gives `visit` a thread_report for each living thread of every step. */
int sampler_scan(struct sampler *sampler, record_visitor visit, struct error *error);
/* Shares the step's CPU time among the rows of `libraries`. */
void sampler_fill_libraries(const struct sampler *sampler, uint32_t step, int64_t cpu_us,
                            struct profile *part);
