/* The LIST of --dcprof=LIST. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

struct profile_request {
    uint32_t layers; /* enum layer */
    bool exact, quiet, off;
    double interval_s;
};

/* A list that names no layer asks for all. An error names the word and what was probably meant. */
int request_parse(const char *list, struct profile_request *request, struct error *error);
