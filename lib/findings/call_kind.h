/* A file's calls in the four kinds whose time is known apart. What was not measured is 0. */
#pragma once

#include "lib/profile/profile.h"

enum call_kind {
    CALL_READ,
    CALL_WRITE,
    CALL_METADATA,
    CALL_SYNC,
    CALL_KINDS,
};

double file_use_kind_ns(const struct file_use *use, enum call_kind kind);
int64_t file_use_kind_calls(const struct file_use *use, enum call_kind kind);
