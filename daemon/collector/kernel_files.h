/* The text files of /proc and /sys, read below a root that tests replace. A file that is missing or
 * unreadable reads as empty, and a figure that is not in the text is absent, never 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/profile/value.h"
#include "lib/util/buffer.h"

struct kernel_files {
    const char *root; /* "" for the real ones */
    pid_t host_pid;   /* a process in the node's own network and mount namespaces */
    struct buffer text;
};

/* The text lasts until the next read. */
const char *kernel_read(struct kernel_files *files, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Calls `visit` with each path that matches, as kernel_read takes it. */
void kernel_glob(struct kernel_files *files, const char *pattern,
                 void (*visit)(struct kernel_files *files, const char *path, void *context),
                 void *context);
bool kernel_has(const struct kernel_files *files, const char *directory, const char *name);
void kernel_files_free(struct kernel_files *files);

/* The start of the following line, or NULL. */
const char *next_line(const char *line);
/* What follows `key` on the first line that begins with that word; "" if there is none. */
const char *after_key(const char *text, const char *key);
/* Reads whole numbers up to the end of the line or the first other word. Returns how many. */
size_t read_numbers(const char *text, uint64_t *numbers, size_t limit);
/* The number that `text` starts with, times `scale`; or NONE. */
int64_t scaled_number(const char *text, int64_t scale);
/* The number that follows `key`; or NONE. */
int64_t value_of_key(const char *text, const char *key);
