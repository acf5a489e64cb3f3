#include "lib/profile/file_content.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

/* What is read in such amounts is a database or a model, wherever it was installed. */
#define BULK_BYTES_PER_OPEN (16 << 20)

/* Each list is of pieces of a path. A piece that starts with ^ starts the path, and one that ends
 * with $ ends it. */

/* Libraries write these for themselves: shared memory, sessions and locks. */
static const char *const runtime_files[] = {
    "/ompi.",
    "/openmpi-sessions-",
    "/pmix.",
    "/pmix_dstor_",
    "/spmix_appdir_",
    "/prte.",
    "/vader_segment.",
    "/sm_segment.",
    "/osc_sm.",
    "/osc_rdma.",
    "/open_mpi.",
    "/mpich_shar_tmp",
    "/mpich_shm_",
    "/Intel_MPI_",
    "/ucx_shm_",
    "/hsperfdata_",
    "^/dev/shm/sem.",
    "^/dev/shm/psm",
    "^/dev/shm/nccl-",
    "^/dev/shm/cuda.",
    "^/dev/shm/torch_",
    "^/dev/shm/__KMP_",
    "/slurm_script$",
    "-shm$",
    NULL,
};

static const char *const code_files[] = {
    ".so$", ".so.", ".pyc$", "/__pycache__/", NULL,
};

/* The rest are the job's own once it writes them. */
static const char *const system_places[] = {
    "^/etc/",       "^/run/",          "^/var/lib/sss/", "^/var/cache/", "^/var/spool/slurm",
    "^/usr/share/", "^/usr/include/",  "/zoneinfo/",     "/locale/",     "/terminfo/",
    "/gconv/",      "/share/openmpi/", "/share/pmix/",   NULL,
};

static const char *const software_places[] = {
    "^/usr/",          "^/lib/",      "^/lib64/",      "^/bin/",    "^/sbin/", "/site-packages/",
    "/dist-packages/", "/lib/python", "/lib64/python", "/lib/jvm/", "/lib/R/", "/perl5/",
    "/node_modules/",  "/.julia/",    "/lib/modules$", ".py$",      ".jar$",   ".jsa$",
    ".class$",         ".pm$",        ".rdb$",         ".rdx$",     NULL,
};

static bool has_piece(const char *path, size_t path_length, const char *piece)
{
    size_t length = strlen(piece) - 1;

    if (piece[0] == '^')
        return strncmp(path, piece + 1, length) == 0;
    if (piece[length] == '$')
        return path_length >= length && memcmp(path + path_length - length, piece, length) == 0;
    return strstr(path, piece) != NULL;
}

static bool has_any(const char *path, const char *const *pieces)
{
    size_t length = strlen(path);

    while (*pieces && !has_piece(path, length, *pieces))
        pieces++;
    return *pieces != NULL;
}

static bool is_below(const char *path, const char *directory)
{
    size_t length = strlen(directory);

    return path && strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

bool path_is_shared_memory(const char *path)
{
    return is_below(path, "/dev/shm");
}

bool path_is_virtual(const char *path)
{
    return is_below(path, "/proc") || is_below(path, "/sys") ||
           (is_below(path, "/dev") && !path_is_shared_memory(path));
}

static bool is_used_as_data(const struct file_use *use)
{
    return use && (use->write_bytes > 0 ||
                   use->read_bytes / value_max(use->opens, 1) >= BULK_BYTES_PER_OPEN);
}

const char *file_content(const char *path, const struct file_use *use)
{
    if (path_is_virtual(path) || has_any(path, runtime_files))
        return "system";
    if (has_any(path, code_files))
        return "software";
    if (is_used_as_data(use))
        return "data";
    return has_any(path, system_places)     ? "system"
           : has_any(path, software_places) ? "software"
                                            : "data";
}

const char *directory_content(const char *path, const struct file_use *use)
{
    char *inside = xasprintf("%s/", path);
    const char *content = file_content(inside, use);

    free(inside);
    return content;
}
