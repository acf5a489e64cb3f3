/* Time in MPI that is not a wait for a slower rank. */
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

/* An idle port still carries a little: file systems, monitoring. */
#define IDLE_PORT_SHARE 0.1
/* The share of communication time that RDMA is taken to save. */
#define RDMA_SAVING 0.5

/* The slowest rank waits for nobody, so the least MPI time of any rank is communication. */
static double communication_s(const struct analysis *analysis, const struct launch_row *launch)
{
    (void)analysis;
    return launch->mpi_ns.count > 1 ? (double)or_zero(launch->mpi_ns.min) / 1e9 : 0;
}

/* These make every rank wait in MPI. */
static double explained_s(const struct analysis *analysis)
{
    return analysis_claimed_s(analysis, "stall") + analysis_claimed_s(analysis, "retransmits") +
           analysis_claimed_s(analysis, "shared_cores") +
           analysis_claimed_s(analysis, "cpu_contention") +
           analysis_claimed_s(analysis, "mpi_over_tcp");
}

static int64_t tcp_bytes_between_nodes(const struct profile *profile)
{
    int64_t bytes = 0;

    TABLE_FOR_EACH (const struct link_row, link, &profile->links)
        if (text_equal(link->transport, "tcp") && (!text_equal(link->from_node, link->to_node) ||
                                                   profile->groups.rows.node_wildcards > 0))
            value_add(&bytes, link->bytes);
    return bytes;
}

static bool is_rdma_port(const struct device_row *device)
{
    return device->active == 1 && known(device->out_bytes) && device_is_fabric(device);
}

void check_mpi_over_tcp(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct device_row *port = NULL;
    int64_t tcp_bytes = tcp_bytes_between_nodes(profile);
    int64_t rdma_bytes = 0;
    double seconds;

    TABLE_FOR_EACH (const struct device_row, device, &profile->devices) {
        if (is_rdma_port(device)) {
            port = port ? port : device;
            value_add(&rdma_bytes, device->out_bytes);
        }
    }
    if (!port || tcp_bytes < analysis->config->min_mpi_tcp_bytes ||
        (double)rdma_bytes > IDLE_PORT_SHARE * (double)tcp_bytes ||
        !launches_worst(analysis, communication_s, &seconds))
        return;
    draft->seconds = RDMA_SAVING * (seconds - explained_s(analysis));
    draft->evidence.node = port->node;
    draft->evidence.bytes = tcp_bytes;
    buffer_printf(&draft->message, "MPI sent %s over TCP while the %s port %s was up and idle.",
                  units_bytes((double)tcp_bytes).text, port->kind, port->name ? port->name : "");
    buffer_puts(&draft->advice,
                "Use your site's MPI module, which is built for the fast network. Unset "
                "OMPI_MCA_btl, OMPI_MCA_pml, UCX_TLS and FI_PROVIDER; an MPI from conda, pip or a "
                "container often knows only TCP.");
}

static double excess_communication_s(const struct analysis *analysis,
                                     const struct launch_row *launch)
{
    return communication_s(analysis, launch) -
           launch_seconds(launch) * analysis->config->mpi_percent / 100;
}

void check_mpi_share(struct analysis *analysis, struct finding_draft *draft)
{
    const struct launch_row *launch =
        launches_worst(analysis, excess_communication_s, &draft->seconds);

    if (!launch)
        return;

    double communicating_s = communication_s(analysis, launch);
    draft->seconds -= explained_s(analysis);
    if (!reaches_percent(communicating_s - explained_s(analysis), launch_seconds(launch),
                         analysis->config->mpi_warning_percent))
        draft->severity = "info";
    draft->evidence.launch = launch->launch;
    buffer_puts(&draft->message, "Every rank");
    launch_name(analysis, launch, &draft->message);
    buffer_printf(&draft->message, " spends %s or more of its time in MPI.",
                  units_percent(communicating_s / launch_seconds(launch)).text);
    buffer_printf(&draft->advice,
                  "Try fewer ranks (--ntasks=%lld): it may be nearly as fast for half the cost. In "
                  "the code, send fewer and larger messages, and overlap them with computing.",
                  (long long)(launch->mpi_ns.count + 1) / 2);
}
