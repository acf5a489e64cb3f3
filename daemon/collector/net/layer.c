/* The net layer: a step's TCP connections, from bpf/net/net.bpf.c. */
#include "daemon/collector/layer.h"

#include <bpf/bpf.h>

#include "daemon/collector/net/account.h"
#include "daemon/collector/net/state.h"
#include "lib/util/alloc.h"
#include "net.skel.h"

struct net_layer {
    struct net_bpf *bpf;
};

static int load(void *self, struct collector *collector, struct error *error)
{
    struct net_layer *net = self;

    net->bpf = LOADER_OPEN(collector->loader, net, error);
    if (!net->bpf)
        return -1;
    net->bpf->rodata->net_layer_bit = LAYER_NET;
    if (loader_load(collector->loader, net->bpf->skeleton, error) < 0)
        return -1;
    if (net_bpf__attach(net->bpf) < 0)
        return error_errno(error, "cannot attach to the TCP tracepoints");
    return 0;
}

static void unload(void *self)
{
    struct net_layer *net = self;

    net_bpf__destroy(net->bpf);
}

static struct table *open_connections(const struct step *step)
{
    return &step_net(step)->open;
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct net_layer *net = self;

    (void)error;
    LAYER_STATE(step, LAYER_NET) = xcalloc(1, sizeof(struct step_net));
    open_connections(step)->spec = &connections_spec;
    net->bpf->bss->slots[step->slot] = (struct net_slot){0};
    return 0;
}

/* Lists the ports that slurmstepd listens on, so that connections to its PMIx server are marked as
 * infrastructure. It has opened them by the time of its first task. */
static void task_begin(void *self, struct step *step, struct process *process)
{
    struct net_layer *net = self;
    struct error ignored;

    if (step_net(step)->knows_stepd_ports)
        return;
    step_net(step)->knows_stepd_ports = true;
    net->bpf->bss->new_task = process->id;
    iterator_run(net->bpf->links.list_stepd_ports, &step_net(step)->stepd_ports, &ignored);
}

/* Removes the entries of ended steps, whose sockets may stay open. */
static void unlist_sockets(const struct net_layer *net, const struct collector *collector)
{
    int map = bpf_map__fd(net->bpf->maps.listed_tags);
    __u64 cookie, next;
    bool more = bpf_map_get_next_key(map, NULL, &next) == 0;

    /* If the current key's socket closes, the kernel restarts the walk. Hence the limit. */
    for (int visits = 0; more && visits < 2 * MAX_LISTED_SOCKETS; visits++) {
        struct tag tag;

        cookie = next;
        more = bpf_map_get_next_key(map, &cookie, &next) == 0;
        if (bpf_map_lookup_elem(map, &cookie, &tag) == 0 &&
            !step_find(collector, tag.connection.header.step))
            bpf_map_delete_elem(map, &cookie);
    }
}

static void step_end(void *self, struct step *step)
{
    if (step->shared->quota_used.of[SHARED_SOCKETS] > 0)
        unlist_sockets(self, step->collector);
    table_clear(open_connections(step));
    buffer_free(&step_net(step)->stepd_ports);
    free(step_net(step));
}

static void process_begin(void *self, struct step *step, struct process *process)
{
    (void)self, (void)step;
    record_zero(net_counters_columns, &process->counters.net);
}

static void on_closed_socket(void *self, struct step *step, const struct event_header *event,
                             size_t size)
{
    (void)self, (void)size;
    net_account(step, (const struct connection_event *)event);
}

static void on_scanned_socket(struct step *step, const void *record)
{
    const struct connection_event *event = record;

    net_account(step, event);
    net_account_open(step, &event->connection, open_connections(step));
}

static void forget_open_connections(struct step *step)
{
    table_clear(open_connections(step));
    step->remainder->counters.net.open_connections = 0;
    for (struct process *process = step->processes; process; process = process->hh.next)
        process->counters.net.open_connections = 0;
}

static void collect(void *self, struct collector *collector)
{
    struct net_layer *net = self;
    bool any_sockets = false;
    struct error error;

    STEPS_FOR_EACH (step, collector, LAYER_NET) {
        forget_open_connections(step);
        any_sockets |= step->shared->quota_used.of[SHARED_SOCKETS] > 0;
    }
    /* A scan walks every descriptor on the node, so skip it if no step has a socket. */
    net->bpf->bss->scan_number++;
    if (!any_sockets ||
        iterator_visit(collector, net->bpf->links.scan_sockets, sizeof(struct connection_event),
                       on_scanned_socket, &error) == 0)
        return;
    STEPS_FOR_EACH (step, collector, LAYER_NET)
        step_blind_spot(step, "Open connections were not measured: %s.", error.text);
}

static void take_spill(void *self, struct step *step)
{
    struct net_layer *net = self;

    for (int ipv6 = 0; ipv6 < 2; ipv6++) {
        __s64 *spilled = net->bpf->bss->slots[step->slot].spilled[ipv6];
        __s64 change[TCP_FIGURES];

        for (int i = 0; i < TCP_FIGURES; i++)
            change[i] = __atomic_exchange_n(&spilled[i], 0, __ATOMIC_RELAXED);
        net_account_spill(step, change, ipv6);
    }
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    struct net_layer *net = self;

    if (net->bpf->bss->slots[step->slot].unlisted_sockets > 0)
        words_add(&part->quality.blind_spots, "Too many connections were open at once to read them "
                                              "all: some that had not closed are left out.");
    if (kind == PART_PULSE)
        return;
    /* Add the open connections, except those that have closed since the scan and are listed. */
    TABLE_FOR_EACH (const struct row, row, open_connections(step))
        if (row->other || !table_find(&part->connections, row))
            table_insert(&part->connections, table_copy_row(&part->connections, row));
}

const struct layer_ops net_layer = {
    .size = sizeof(struct net_layer),
    .load = load,
    .unload = unload,
    .loads_in_parallel = true,
    .needs_members = true,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .step_end = step_end,
    .process_begin = process_begin,
    .event = on_closed_socket,
    .collect = collect,
    .tick = take_spill,
    .fill = fill,
};
