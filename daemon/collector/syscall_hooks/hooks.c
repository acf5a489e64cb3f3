#include "daemon/collector/syscall_hooks/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/collector/budget/call_cost.h"
#include "daemon/collector/quota.h"
#include "daemon/collector/syscall_hooks/syscall_specs.h"
#include "io.skel.h"
#include "io_uncast.skel.h"
#include "lib/util/alloc.h"

enum {
    FILE_USES_BASE = 4096,
    FILE_USES_PER_CPU = 32,
};

/* An entry takes up to 1 KiB of the kernel's memory, and only while it is in use. */
static void set_limits(struct io_bpf *bpf, int cpus)
{
    int uses = FILE_USES_BASE + FILE_USES_PER_CPU * cpus, call_rows = 8192 + 32 * cpus;
    int non_file_io = cpus < 128 ? 2048 + 2 * cpus * cpus : 32768;

    bpf->rodata->node_limits = (struct quota_usage){
        {[SHARED_USES] = uses, [SHARED_CALL_ROWS] = call_rows, [SHARED_NON_FILE_IO] = non_file_io}};
    /* Beyond the limit there is room for spill slots, and for copies on their way to retirement. */
    bpf_map__set_max_entries(bpf->maps.uses, 2 * uses);
    bpf_map__set_max_entries(bpf->maps.calls, call_rows);
    bpf_map__set_max_entries(bpf->maps.quick_rows, QUICK_ROWS * cpus);
    bpf_map__set_max_entries(bpf->maps.non_file_io, non_file_io);
}

/* The two objects differ only in their instructions, so one skeleton serves both. */
static struct io_bpf *open_object(const struct loader *loader, bool casts)
{
    struct io_bpf *bpf = xcalloc(1, sizeof *bpf);

    if (io_bpf__create_skeleton(bpf) == 0) {
        if (!casts)
            bpf->skeleton->data = (void *)io_uncast_bpf__elf_bytes(&bpf->skeleton->data_sz);
        if (bpf_object__open_skeleton(bpf->skeleton, loader_options(loader)) == 0)
            return bpf;
    }
    io_bpf__destroy(bpf);
    return NULL;
}

static int open_and_load(struct syscall_hooks *hooks, bool casts, struct error *error)
{
    const struct loader *loader = hooks->collector->loader;
    struct io_bpf *bpf = hooks->bpf = open_object(loader, casts);
    int cpus = libbpf_num_possible_cpus();

    if (!bpf || cpus <= 0)
        return error_errno(error, "cannot open the syscall hooks");
    set_limits(bpf, cpus);
    bpf->rodata->kernel_types = (struct kernel_type_ids){loader_struct_id(loader, "llist_node"),
                                                         loader_struct_id(loader, "file"),
                                                         loader_struct_id(loader, "inode")};
    bpf->rodata->files_layer = LAYER_IO;
    bpf->rodata->calls_layer = LAYER_SYSCALLS;
    for (int number = 0; number < ALL_CALLS; number++)
        bpf->rodata->syscall_specs[number] = syscall_spec_of(number);
    bpf_program__set_autoattach(bpf->progs.io_enter, false);
    bpf_program__set_autoattach(bpf->progs.io_exit, false);
    bpf_program__set_autoattach(bpf->progs.io_sample_hints, false);
    loader_make_optional(loader, bpf->progs.io_ring);

    if ((casts ? loader_load_quietly : loader_load)(loader, bpf->skeleton, error))
        return -1;
    if (io_bpf__attach(bpf))
        return error_errno(error, "cannot attach the syscall hooks");
    return 0;
}

/* A kernel that refuses the first object's casts gets the second, which is slower. */
int hooks_load(struct syscall_hooks *hooks, struct error *error)
{
    if (open_and_load(hooks, true, error) == 0)
        return 0;
    io_bpf__destroy(hooks->bpf);
    return open_and_load(hooks, false, error);
}

/* Times the collector's own calls as if it were traced. They count for step 0, which does not
 * exist. They take the hooks' slow path, and so cost about as much as a traced read of a file. */
static int time_a_traced_call(const struct syscall_hooks *hooks, double *call_ns,
                              struct error *error)
{
    int threads = bpf_map__fd(hooks->bpf->maps.threads);
    int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    struct io_thread thread = {.calibrating = true, .layers = LAYER_SYSCALLS};
    int status = 0;

    if (self < 0 || bpf_map_update_elem(threads, &self, &thread, BPF_ANY)) {
        status = error_errno(error, "cannot calibrate the syscall hooks");
    } else {
        call_cost_ns(); /* frequent enough to get a row for this CPU */
        *call_ns = call_cost_ns();
        bpf_map_delete_elem(threads, &self);
    }
    if (self >= 0)
        close(self);
    return status;
}

int hooks_calibrate(struct syscall_hooks *hooks, struct error *error)
{
    const double least_ns = 10;
    double hooked_ns = 0;

    hooks->bare_ns = call_cost_ns();
    if (governor_attach(hooks->governor, error))
        return -1;

    double bystander_ns = fmax(least_ns, call_cost_ns() - hooks->bare_ns);
    if (time_a_traced_call(hooks, &hooked_ns, error))
        return -1;
    hooks->traced_ns = fmax(bystander_ns, hooked_ns - hooks->bare_ns);
    for (int cpu = 0; cpu < metered_cpu_count(); cpu++) {
        hooks->bpf->bss->meters[cpu].traced_ns = lround(hooks->traced_ns);
        hooks->bpf->bss->meters[cpu].bystander_ns = lround(bystander_ns);
    }
    return 0;
}

int hooks_visit_threads(struct collector *collector, record_visitor visit, struct error *error)
{
    return iterator_visit(collector, hooks_of(collector)->bpf->links.io_list_calls,
                          sizeof(struct thread_calls), visit, error);
}

int64_t hooks_missed_runs(const struct syscall_hooks *hooks)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof info;

    bpf_obj_get_info_by_fd(bpf_program__fd(hooks->bpf->progs.io_exit), &info, &size);
    return (int64_t)info.recursion_misses;
}

uint64_t hooks_finished_uses(const struct collector *collector)
{
    return hooks_of(collector)->bpf->bss->finished_uses;
}

static const enum shared_table shared_tables[] = {
    [MAP_CALLS] = SHARED_CALL_ROWS,
    [MAP_USES] = SHARED_USES,
    [MAP_NON_FILE_IO] = SHARED_NON_FILE_IO,
};

static void release_entry(struct io_bpf *bpf, enum hook_map map, struct step *step)
{
    __atomic_fetch_sub(&bpf->bss->node_quota_used.of[shared_tables[map]], 1, __ATOMIC_RELAXED);
    quota_release(step, shared_tables[map], 1);
}

int hooks_sweep(struct collector *collector, enum hook_map map,
                int64_t (*visit)(struct collector *collector, const void *key, const void *value),
                struct error *error)
{
    enum {
        BATCH = 128
    };
    struct io_bpf *bpf = hooks_of(collector)->bpf;

    /* The kernel walks every bucket, even of an empty map. */
    if (map != MAP_QUICK_ROWS && bpf->bss->node_quota_used.of[shared_tables[map]] == 0)
        return 0;

    struct bpf_map *maps[] = {[MAP_CALLS] = bpf->maps.calls,
                              [MAP_USES] = bpf->maps.uses,
                              [MAP_NON_FILE_IO] = bpf->maps.non_file_io,
                              [MAP_QUICK_ROWS] = bpf->maps.quick_rows};
    int fd = bpf_map__fd(maps[map]), status = 0;
    size_t key_size = bpf_map__key_size(maps[map]), value_size = bpf_map__value_size(maps[map]);
    char *keys = xreallocarray(NULL, BATCH, key_size);
    char *values = xreallocarray(NULL, BATCH, value_size);
    uint64_t position = 0;

    for (bool first = true; status == 0; first = false) {
        uint32_t count = BATCH;

        status = bpf_map_lookup_batch(fd, first ? NULL : &position, &position, keys, values, &count,
                                      NULL);
        for (uint32_t i = 0; i < count && (status == 0 || status == -ENOENT); i++) {
            int64_t step_id = visit(collector, keys + i * key_size, values + i * value_size);

            if (step_id != KEEP_ENTRY && bpf_map_delete_elem(fd, keys + i * key_size) == 0)
                release_entry(bpf, map, step_find(collector, step_id));
        }
    }
    free(keys);
    free(values);
    errno = -status;
    return status == -ENOENT ? 0 : error_errno(error, "cannot read %s", bpf_map__name(maps[map]));
}
