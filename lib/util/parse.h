/* Strict number parsing: the whole text or nothing. Never allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_int(const char *text, int64_t min, int64_t max, int64_t *value);
bool parse_real(const char *text, double min, double max, double *value);
