#include "daemon/collector/net/infrastructure.h"

#include "daemon/collector/net/state.h"
#include "lib/util/address.h"
#include "lib/util/text.h"

/* These talk only to Slurm, to dcprof's server, and among themselves. */
static const char programs[] = "srun sbatch salloc sattach sbcast scancel scontrol sinfo squeue "
                               "sacct sstat sprio sshare sacctmgr dcprof mpirun mpiexec orterun "
                               "orted prterun prte prted";

static bool leads_to_slurmstepd(const struct step *step, const struct connection *connection)
{
    const struct buffer *ports = &step_net(step)->stepd_ports;
    char remote[INET6_ADDRSTRLEN];

    for (size_t i = 0; connection->is_client && i < ports->length / sizeof(uint16_t); i++) {
        if (((const uint16_t *)ports->data)[i] != connection->remote_port)
            continue;
        address_format(connection->ipv6 ? AF_INET6 : AF_INET, connection->remote, remote);
        return address_is_loopback(remote);
    }
    return false;
}

bool is_infrastructure(const struct step *step, const struct process *process,
                       const struct connection *connection)
{
    return (process->comm[0] && text_in_list(process->comm, programs)) ||
           leads_to_slurmstepd(step, connection);
}
