/* Whole files. */
#pragma once

#include <sys/types.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

/* Appends the file to `out`; more than `limit` bytes is an error. Works on /proc and pipes. */
int file_read(const char *path, size_t limit, struct buffer *out, struct error *error);
int file_read_fd(int fd, size_t limit, struct buffer *out, struct error *error);

/* Returns -1 with errno set. */
int file_write_fd(int fd, const void *data, size_t length);
/* Readers see the old file or the new one, and the new one survives a power cut. */
int file_write_atomic(const char *path, const void *data, size_t length, mode_t mode,
                      struct error *error);
