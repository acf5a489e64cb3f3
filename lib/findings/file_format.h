/* What kind of library writes a file. Such a library does its own buffering, and so needs advice of
 * its own. */
#pragma once

enum file_format {
    FORMAT_PLAIN,
    FORMAT_HDF5,   /* NetCDF too */
    FORMAT_SQLITE, /* a database, or its journal */
};

/* By the ending of its name. `path` may be NULL. */
enum file_format file_format_of(const char *path);
