/* Counts things once, however many nodes and steps saw them. A sample is the 128 lowest digests of
 * the things, as sorted text, so the samples of two sets make that of their union. The count is
 * exact below 128, and beyond that has a standard error of 9%. */
#pragma once

#include <stdint.h>

/* `*sample` is owned text, NULL at first. */
void distinct_add(const char **sample, uint64_t digest);
/* NULL is no sample. If either is malformed, so is the result. */
void distinct_merge(const char **into, const char *from);
/* The count, which is known to lie between the two bounds; `most` without a valid sample. An
 * estimate within the sample's error of a bound gives that bound. */
int64_t distinct_count(const char *sample, int64_t least, int64_t most);
