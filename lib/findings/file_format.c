#include "lib/findings/file_format.h"

#include <string.h>

#include "lib/util/syscall_table.h"

enum file_format file_format_of(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    const char *suffix = path ? strrchr(path, '-') : NULL;

    if (extension && syscall_listed(extension, ".h5 .hdf5 .hdf .he5 .h5ad .h5md .nxs .nc .nc4"))
        return FORMAT_HDF5;
    if ((extension && syscall_listed(extension, ".db .sqlite .sqlite3")) ||
        (suffix && syscall_listed(suffix, "-journal -wal")))
        return FORMAT_SQLITE;
    return FORMAT_PLAIN;
}
