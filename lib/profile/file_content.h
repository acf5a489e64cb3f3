/* Tells a job's own data from the software that it runs and the system that it runs on. */
#pragma once

#include <stdbool.h>

#include "lib/profile/tables/io.h"

/* One of FILE_CONTENTS, by the path and, unless `use` is NULL, by what was done there. */
const char *file_content(const char *path, const struct file_use *use);
/* The same for the files directly in a directory. */
const char *directory_content(const char *path, const struct file_use *use);

/* /proc, /sys and devices: no advice about storage applies to them. */
bool path_is_virtual(const char *path);
/* Below /dev/shm, where a file is memory. */
bool path_is_shared_memory(const char *path);
