/* The net layer: a step's TCP connections, from bpf/net/net.bpf.c. */
#include "daemon/collector/layer.h"

#include <bpf/bpf.h>

#include "daemon/collector/net/account.h"
#include "daemon/collector/net/state.h"
#include "lib/util/alloc.h"
#include "net.skel.h"

static struct net_bpf *programs;

static void unload(void)
{
    net_bpf__destroy(programs);
    programs = NULL;
}

static int load(const struct layer_context *context, struct error *error)
{
    programs = LOADER_OPEN(context->loader, net, error);
    if (!programs)
        return -1;
    programs->rodata->net_layer_bit = LAYER_NET;

    int result = loader_load(context->loader, programs->skeleton, error);
    if (result == 0 && net_bpf__attach(programs) < 0)
        result = error_errno(error, "cannot attach to the TCP tracepoints");
    if (result < 0)
        unload();
    return result;
}

static struct table *open_connections(const struct step *step)
{
    return &step_net(step)->open;
}

static int step_begin(struct step *step, struct error *error)
{
    (void)error;
    LAYER_STATE(step, &net_layer) = xcalloc(1, sizeof(struct step_net));
    open_connections(step)->spec = &connections_spec;
    programs->bss->slots[step->slot] = (struct net_slot){0};
    return 0;
}

/* slurmstepd starts its PMIx server before its first task. Without the ports, that server would
 * only be listed as a peer. */
static void task_begin(struct step *step, struct process *process)
{
    struct error ignored;

    if (step_net(step)->knows_host_ports)
        return;
    step_net(step)->knows_host_ports = true;
    programs->bss->new_task = process->id;
    layer_run_iterator(programs->links.list_host_ports, &step_net(step)->host_ports, &ignored);
}

/* Sockets can outlive their step. */
static void unlist_sockets(void)
{
    int map = bpf_map__fd(programs->maps.listed_tags);
    __u64 cookie, next;
    bool more = bpf_map_get_next_key(map, NULL, &next) == 0;

    /* The walk starts over whenever the socket that it stands on closes, so it needs a limit. */
    for (int visits = 0; more && visits < 2 * MAX_LISTED_SOCKETS; visits++) {
        struct tag tag;

        cookie = next;
        more = bpf_map_get_next_key(map, &cookie, &next) == 0;
        if (bpf_map_lookup_elem(map, &cookie, &tag) == 0 && !step_find(tag.connection.header.step))
            bpf_map_delete_elem(map, &cookie);
    }
}

static void step_end(struct step *step)
{
    if (step->shared->held.of[SHARED_SOCKETS] > 0)
        unlist_sockets();
    table_clear(open_connections(step));
    buffer_free(&step_net(step)->host_ports);
    free(step_net(step));
}

static void process_begin(struct step *step, struct process *process)
{
    (void)step;
    record_zero(net_counters_columns, &process->counters.net);
}

static void on_closed_socket(struct step *step, const struct event_header *event, size_t size)
{
    (void)size;
    net_account(step, (const struct connection_event *)event);
}

static void on_scanned_socket(const void *record)
{
    const struct connection_event *event = record;
    struct step *step = step_find(event->connection.header.step);

    if (!step)
        return;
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

static void collect(void)
{
    bool any_sockets = false;
    struct error error;

    for (struct step *step = steps_first(); step; step = step->next) {
        if (!(step->layers & LAYER_NET))
            continue;
        forget_open_connections(step);
        any_sockets |= step->shared->held.of[SHARED_SOCKETS] > 0;
    }
    /* A scan walks every descriptor on the node. */
    programs->bss->scan_number++;
    if (!any_sockets ||
        layer_visit_records(programs->links.scan_sockets, sizeof(struct connection_event),
                            on_scanned_socket, &error) == 0)
        return;
    for (struct step *step = steps_first(); step; step = step->next)
        if (step->layers & LAYER_NET)
            step_blind_spot(step, "Open connections were not measured: %s.", error.text);
}

static void take_spill(struct step *step)
{
    for (int ipv6 = 0; ipv6 < 2; ipv6++) {
        __s64 *spilled = programs->bss->slots[step->slot].spilled[ipv6];
        __s64 change[TCP_FIGURES];

        for (int i = 0; i < TCP_FIGURES; i++)
            change[i] = __atomic_exchange_n(&spilled[i], 0, __ATOMIC_RELAXED);
        net_account_spill(step, change, ipv6);
    }
}

static void fill(struct step *step, struct profile *part, enum part_kind kind)
{
    if (programs->bss->slots[step->slot].unlisted_sockets > 0)
        words_add(&part->quality.blind_spots, "Too many connections were open at once to read them "
                                              "all: some that had not closed are left out.");
    if (kind == PART_PULSE)
        return;
    /* One that has closed since the scan is listed already. */
    TABLE_FOR_EACH (const struct row, row, open_connections(step))
        if (row->other || !table_find(&part->connections, row))
            table_insert(&part->connections, table_copy_row(&part->connections, row));
}

const struct collector_layer net_layer = {
    .layers = LAYER_NET,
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
