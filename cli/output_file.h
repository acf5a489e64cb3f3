/* The file of -o. A write that fails leaves the old file whole. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/util/error.h"

int output_file_write(const char *path, const struct buffer *text, struct error *error);
