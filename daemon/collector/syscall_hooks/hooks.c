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

struct hooks hooks;

/* An entry takes up to 1 KiB of the kernel's memory, and only while it is in use. */
static void set_limits(struct io_bpf *bpf, int cpus)
{
    int uses = 4096 + 32 * cpus, call_rows = 8192 + 32 * cpus;
    int tallies = cpus < 128 ? 2048 + 2 * cpus * cpus : 32768;

    bpf->rodata->node_limits = (struct quota_usage){
        {[SHARED_USES] = uses, [SHARED_CALL_ROWS] = call_rows, [SHARED_TALLIES] = tallies}};
    /* Beyond the limit there is room for spill slots, and for copies on their way to retirement. */
    bpf_map__set_max_entries(bpf->maps.uses, 2 * uses);
    bpf_map__set_max_entries(bpf->maps.calls, call_rows);
    bpf_map__set_max_entries(bpf->maps.quick_rows, QUICK_ROWS * cpus);
    bpf_map__set_max_entries(bpf->maps.tallies, tallies);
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

static int open_and_load(const struct loader *loader, bool casts, struct error *error)
{
    struct io_bpf *bpf = hooks.bpf = open_object(loader, casts);
    int cpus = libbpf_num_possible_cpus();

    if (!bpf || cpus <= 0)
        return error_errno(error, "cannot open the syscall hooks");
    hooks.cpu_count = cpus < METERED_CPUS ? cpus : METERED_CPUS;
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

/* Times the collector's own calls as if it were traced; they count for step 0, which is none. They
 * miss the short cuts, and so cost about as much as a read of a file. */
static int time_a_traced_call(double *call_ns, struct error *error)
{
    int threads = bpf_map__fd(hooks.bpf->maps.threads);
    int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    struct io_thread thread = {.calibrating = true, .layers = LAYER_SYSCALLS};
    int status = 0;

    if (self < 0 || bpf_map_update_elem(threads, &self, &thread, BPF_ANY)) {
        status = error_errno(error, "cannot calibrate the syscall hooks");
    } else {
        call_cost_ns(); /* makes the call a busy one */
        *call_ns = call_cost_ns();
        bpf_map_delete_elem(threads, &self);
    }
    if (self >= 0)
        close(self);
    return status;
}

static int calibrate(struct error *error)
{
    const double least_ns = 10;
    double bare_ns = call_cost_ns(), traced_ns = 0;

    if (hooks_attach(error))
        return -1;
    hooks.bare_ns = bare_ns;
    hooks.bystander_ns = fmax(least_ns, call_cost_ns() - bare_ns);
    if (time_a_traced_call(&traced_ns, error))
        return -1;
    hooks.traced_ns = fmax(hooks.bystander_ns, traced_ns - bare_ns);
    for (int cpu = 0; cpu < hooks.cpu_count; cpu++) {
        hooks_meter(cpu)->traced_ns = lround(hooks.traced_ns);
        hooks_meter(cpu)->bystander_ns = lround(hooks.bystander_ns);
    }
    return 0;
}

int hooks_load(const struct loader *loader, struct error *error)
{
    int status = open_and_load(loader, true, error);

    if (status) {
        hooks_unload();
        status = open_and_load(loader, false, error);
    }
    if (status || calibrate(error)) {
        hooks_unload();
        return -1;
    }
    return 0;
}

void hooks_unload(void)
{
    io_bpf__destroy(hooks.bpf);
    hooks = (struct hooks){0};
}

bool hooks_are_attached(void)
{
    return hooks.bpf->links.io_enter != NULL;
}

/* The exit hook comes first: it counts bytes even without its partner. */
int hooks_attach(struct error *error)
{
    struct io_bpf *bpf = hooks.bpf;

    if (hooks_are_attached())
        return 0;
    bpf->bss->window++;
    bpf->links.io_exit = bpf_program__attach(bpf->progs.io_exit);
    if (bpf->links.io_exit)
        bpf->links.io_enter = bpf_program__attach(bpf->progs.io_enter);
    bpf->bss->hooks_are_detached = !hooks_are_attached();
    if (hooks_are_attached())
        return 0;
    error_errno(error, "cannot attach the syscall hooks");
    hooks_detach();
    return -1;
}

void hooks_detach(void)
{
    hooks.bpf->bss->hooks_are_detached = true;
    bpf_link__destroy(hooks.bpf->links.io_enter);
    bpf_link__destroy(hooks.bpf->links.io_exit);
    hooks.bpf->links.io_enter = hooks.bpf->links.io_exit = NULL;
}

volatile struct cpu_meter *hooks_meter(int cpu)
{
    return &hooks.bpf->bss->meters[cpu];
}

const struct bpf_map *hooks_alarms(void)
{
    return hooks.bpf->maps.alarms;
}

volatile struct io_hints *hooks_hints(void)
{
    return &hooks.bpf->bss->hints;
}

int hooks_start_hints(struct error *error)
{
    struct io_bpf *bpf = hooks.bpf;

    if (!bpf->links.io_sample_hints)
        bpf->links.io_sample_hints = bpf_program__attach(bpf->progs.io_sample_hints);
    return bpf->links.io_sample_hints ? 0 : error_errno(error, "cannot watch for file I/O");
}

void hooks_stop_hints(void)
{
    bpf_link__destroy(hooks.bpf->links.io_sample_hints);
    hooks.bpf->links.io_sample_hints = NULL;
}

int64_t hooks_bytes_under_way(void)
{
    struct buffer nothing = {0};
    struct error ignored;

    hooks.bpf->bss->found_bytes = 0;
    iterator_run(hooks.bpf->links.io_find_transfers, &nothing, &ignored);
    buffer_free(&nothing);
    return (int64_t)hooks.bpf->bss->found_bytes;
}

int hooks_visit_threads(struct collector *collector, record_visitor visit, struct error *error)
{
    return iterator_visit(collector, hooks.bpf->links.io_list_calls, sizeof(struct thread_calls),
                          visit, error);
}

int64_t hooks_missed_runs(void)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof info;

    bpf_obj_get_info_by_fd(bpf_program__fd(hooks.bpf->progs.io_exit), &info, &size);
    return (int64_t)info.recursion_misses;
}

uint64_t hooks_finished_uses(void)
{
    return hooks.bpf->bss->finished_uses;
}

static const enum shared_table shared_tables[] = {
    [MAP_CALLS] = SHARED_CALL_ROWS,
    [MAP_USES] = SHARED_USES,
    [MAP_TALLIES] = SHARED_TALLIES,
};

static void give_back(enum hook_map map, struct step *step)
{
    __atomic_fetch_sub(&hooks.bpf->bss->node_quota_used.of[shared_tables[map]], 1,
                       __ATOMIC_RELAXED);
    quota_release(step, shared_tables[map], 1);
}

int hooks_sweep(struct collector *collector, enum hook_map map,
                int64_t (*visit)(struct collector *collector, const void *key, const void *value),
                struct error *error)
{
    enum {
        BATCH = 128
    };
    struct io_bpf *bpf = hooks.bpf;

    /* The kernel walks every bucket, even of an empty map. */
    if (map != MAP_QUICK_ROWS && bpf->bss->node_quota_used.of[shared_tables[map]] == 0)
        return 0;

    struct bpf_map *maps[] = {[MAP_CALLS] = bpf->maps.calls,
                              [MAP_USES] = bpf->maps.uses,
                              [MAP_TALLIES] = bpf->maps.tallies,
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
            int64_t holder = visit(collector, keys + i * key_size, values + i * value_size);

            if (holder != KEEP_ENTRY && bpf_map_delete_elem(fd, keys + i * key_size) == 0)
                give_back(map, step_find(collector, holder));
        }
    }
    free(keys);
    free(values);
    errno = -status;
    return status == -ENOENT ? 0 : error_errno(error, "cannot read %s", bpf_map__name(maps[map]));
}
