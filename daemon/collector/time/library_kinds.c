#include "daemon/collector/time/library_kinds.h"

#include <bpf/bpf.h>
#include <string.h>

static const struct {
    const char *name;
    const char *prefixes;
} kinds[LIBRARY_KINDS] = {
    [LIBRARY_OTHER] = {"other", "libmpir. libmpirxx."},
    [LIBRARY_PROGRAM] = {"program", ""},
    [LIBRARY_KERNEL] = {"kernel", ""},
    [LIBRARY_SYSTEM] = {"system", "libc.so libc-2. ld-linux ld-2. ld-musl libpthread librt. librt- "
                                  "libdl. libdl- libstdc++ libc++ libgcc_s libatomic libevent "
                                  "libhwloc libnuma"},
    /* Open MPI and Spectrum; MPICH, MVAPICH, Intel's and Cray's are libmpi too. */
    [LIBRARY_MPI] = {"mpi", "libmpi libmpl. libopen-pal libopen-rte libmca_ mca_ liboshmem libpmi "
                            "libmpe. libfmpich libimpi libcollectives libpami"},
    /* UCX, libfabric and what lies beneath them. */
    [LIBRARY_FABRIC] = {"fabric",
                        "libucp libuct libucs libucm libucc libfabric libmlx-fi libtcp-fi "
                        "libshm-fi librxm-fi libverbs libsockets-fi libefa libpsm "
                        "libibverbs librdmacm libmlx4 libmlx5 libcxi libxpmem libhcoll "
                        "libsharp libinfinipath"},
    [LIBRARY_GPU] = {"gpu", "libcuda libnvidia- libnccl libcublas libcudnn libcufft libcusolver "
                            "libcusparse libnvshmem libamdhip libhsa-runtime libhsakmt librccl "
                            "librocblas libze_"},
    [LIBRARY_OPENMP] = {"openmp", "libgomp libomp. libomp- libiomp libnvomp libcraymp"},
    [LIBRARY_BLAS] = {"blas", "libblas libcblas libopenblas libscipy_openblas liblapack "
                              "libscalapack libmkl_ libblis libflexiblas libatlas libsci_ libarmpl "
                              "libessl"},
};

static int add_prefixes(int map, __u32 kind, const char *list, struct error *error)
{
    static const char separators[] = " \t,";

    for (size_t length; *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        struct library_prefix prefix = {.bits = 8 * length};

        if (length >= sizeof prefix.name)
            return error_set(error, "[sampling] %s_libraries: '%.*s' is longer than %zu bytes",
                             kinds[kind].name, (int)length, list, sizeof prefix.name - 1);
        memcpy(prefix.name, list, length);
        if (bpf_map_update_elem(map, &prefix, &kind, BPF_ANY) < 0)
            return error_errno(error, "cannot add the library name %s", prefix.name);
    }
    return 0;
}

int library_kinds_load(int map, const struct sampling_config *config, struct error *error)
{
    const char *const sites[LIBRARY_KINDS] = {
        [LIBRARY_OTHER] = config->other_libraries,   [LIBRARY_SYSTEM] = config->system_libraries,
        [LIBRARY_MPI] = config->mpi_libraries,       [LIBRARY_GPU] = config->gpu_libraries,
        [LIBRARY_OPENMP] = config->openmp_libraries, [LIBRARY_BLAS] = config->blas_libraries,
    };

    for (__u32 kind = 0; kind < LIBRARY_KINDS; kind++)
        if (add_prefixes(map, kind, kinds[kind].prefixes, error) < 0)
            return -1;
    for (__u32 kind = 0; kind < LIBRARY_KINDS; kind++)
        if (sites[kind] && add_prefixes(map, kind, sites[kind], error) < 0)
            return -1;
    return 0;
}

const char *library_kind_name(enum library_kind kind)
{
    return kinds[kind < LIBRARY_KINDS ? kind : LIBRARY_OTHER].name;
}
