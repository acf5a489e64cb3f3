#include "lib/findings/file_format.h"

#include <string.h>

#include "lib/util/text.h"

enum file_format file_format_of(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    const char *suffix = path ? strrchr(path, '-') : NULL;

    if (extension && text_in_list(extension, ".h5 .hdf5 .hdf .he5 .h5ad .h5md .nxs .nc .nc4"))
        return FORMAT_HDF5;
    if ((extension && text_in_list(extension, ".db .sqlite .sqlite3")) ||
        (suffix && text_in_list(suffix, "-journal -wal")))
        return FORMAT_SQLITE;
    return FORMAT_PLAIN;
}
