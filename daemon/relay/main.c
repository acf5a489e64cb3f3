/* dcprof-relay: one MPI rank, for one step. Anyone can reach Open MPI's TCP transport, so the relay
 * is trusted with nothing: it carries only bytes that the reporters have encrypted. It sleeps on
 * its reporter's socket, and calls MPI only while a message is under way. */
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/relay/transfer.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"
#include "lib/wire/relay_message.h"

enum {
    FIRST_PAUSE_NS = 100 * 1000,
    LONGEST_PAUSE_NS = 20 * 1000 * 1000,
};

/* Plain TCP and no more: the job's fabric is left alone, nothing is written to disk, and naming the
 * components saves loading the others. */
static const char *const fixed_settings[] = {
    "OMPI_MCA_ess=pmi",
    "OMPI_MCA_schizo=ompi", /* without it, Open MPI 4 makes worlds of one rank */
    "OMPI_MCA_pml=ob1",
    "OMPI_MCA_btl=tcp,self",
    "OMPI_MCA_mtl=^psm,psm2,ofi",
#if OMPI_MAJOR_VERSION >= 5
    /* Otherwise rank 0 aborts as soon as a node that has finished closes its connection. */
    "OMPI_MCA_mpi_ft_enable=1",
    "OMPI_MCA_coll=basic,libnbc,ftagree",
    "OMPI_MCA_accelerator=null",
    "OMPI_MCA_rcache=^gpusm,rgpusm",
#else
    "OMPI_MCA_coll=basic,libnbc",
#endif
    "OMPI_MCA_osc=^monitoring,pt2pt,rdma,sm,ucx",
    "OMPI_MCA_op=^avx",
    "OMPI_MCA_mca_base_param_files=/dev/null", /* the site's settings are for its jobs */
    "OMPI_MCA_orte_create_session_dirs=0",
    "OMPI_MCA_btl_tcp_warn_all_unfound_interfaces=0",
    "PMIX_MCA_gds=hash",
    "PMIX_MCA_psec=native",
    "HWLOC_SYNTHETIC=pu:1", /* exploring a large node takes long, and nothing here is bound */
    "HWLOC_PLUGINS_PATH=/nonexistent",
    "HOME=/",
};

/* Never MPI_Finalize: it waits for every rank, and Open MPI does not notice a dead one. */
static _Noreturn void fail(const char *reason)
{
    log_line("%s", reason);
    _exit(1);
}

static void read_or_exit(void *data, size_t length)
{
    if (length > 0 && recv(RELAY_FD, data, length, MSG_WAITALL) != (ssize_t)length)
        _exit(0);
}

/* Returns the bytes that follow, with a NUL after them. */
static char *read_message(struct relay_message *message)
{
    read_or_exit(message, sizeof *message);
    if (message->length > RELAY_MAX_BYTES)
        fail("a message from the reporter is too long");
    char *data = xcalloc(message->length + 1, 1);
    read_or_exit(data, message->length);
    return data;
}

static void write_message(struct relay_message message, const void *data)
{
    if (file_write_fd(RELAY_FD, &message, sizeof message) < 0 ||
        file_write_fd(RELAY_FD, data, message.length) < 0)
        _exit(0);
}

static void on_transfer_done(uint32_t rank, const void *data, uint32_t length)
{
    write_message((struct relay_message){rank ? RELAY_RECEIVED : RELAY_SENT, rank, length}, data);
}

static void join_world(void)
{
    static char *settings; /* putenv keeps them */
    struct relay_message start;
    int size;

    settings = read_message(&start);
    if (start.type != RELAY_START)
        fail("the reporter is of another release");
    for (size_t i = 0; i < ARRAY_SIZE(fixed_settings); i++)
        putenv((char *)fixed_settings[i]);
    for (size_t at = 0; at < start.length; at += strlen(settings + at) + 1)
        putenv(settings + at);
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != (int)start.rank)
        fail("MPI made a world of the wrong size; does this Open MPI support PMIx?");
    write_message((struct relay_message){.type = RELAY_READY}, NULL);
}

static void handle_message(void)
{
    struct relay_message message;
    char *data = read_message(&message);
    uint32_t length;

    if (message.rank >= RELAY_MAX_RANKS)
        fail("the reporter named a rank that cannot exist");
    if (message.type == RELAY_SEND) {
        transfer_send(data, message.length);
        return;
    }
    if (message.type == RELAY_EXPECT && message.length == sizeof length) {
        memcpy(&length, data, sizeof length);
        transfer_expect(message.rank, length);
    } else if (message.type == RELAY_FORGET) {
        transfer_forget(message.rank);
    }
    free(data);
}

int main(int argc, char **argv)
{
    struct pollfd reporter = {RELAY_FD, POLLIN, 0};
    struct timespec timeout = {0};

    (void)argv;
    log_init("dcprof-relay", true);
    if (argc > 1 || poll(&reporter, 1, 0) < 0 || (reporter.revents & POLLNVAL))
        fail("takes no options; only dcprofd starts this");
    signal(SIGPIPE, SIG_IGN);
    join_world();
    for (;;) {
        if (ppoll(&reporter, 1, transfer_progress(on_transfer_done) ? &timeout : NULL, NULL) > 0) {
            handle_message();
            timeout.tv_nsec = FIRST_PAUSE_NS;
        } else {
            timeout.tv_nsec = MIN(timeout.tv_nsec + timeout.tv_nsec / 2, LONGEST_PAUSE_NS);
        }
    }
}
