#include "daemon/reporter/gather/pmix_host.h"

#include <pmix.h>
#include <pmix_server.h>
#include <stdlib.h>
#include <utlist.h>

#include "lib/util/account.h"
#include "lib/util/alloc.h"

struct fence {
    pmix_nspace_t world;
    struct buffer data;
    pmix_modex_cbfunc_t reply;
    void *reply_context;
};

struct pmix_rank {
    struct pmix_rank *prev, *next;
    struct pmix_host *host;
    struct mpi_world world;
    const struct pmix_handler *handler; /* NULL once destroyed */
    void *context;
    struct fence *fence;    /* that waits for the other ranks */
    struct buffer settings; /* the worker's results */
    struct error error;
};

struct pmix_host {
    struct reporter *reporter;
    struct loop_worker *worker;
    pmix_status_t server_status; /* belongs to the worker */
    struct pmix_rank *ranks;
};

/* For fences only: libpmix has one server in a process, and passes its callbacks no context. */
static struct pmix_host *fence_host;

static void fence_destroy(void *context)
{
    struct fence *fence = context;

    buffer_free(&fence->data);
    free(fence);
}

static void fence_fail(struct fence *fence)
{
    fence->reply(PMIX_ERR_UNREACH, NULL, 0, fence->reply_context, NULL, NULL);
    fence_destroy(fence);
}

static void pass_fence_on(void *context)
{
    struct fence *fence = context;
    struct pmix_rank *rank = fence_host->ranks;

    while (rank && strcmp(rank->world.name, fence->world) != 0)
        rank = rank->next;
    if (!rank || rank->fence || fence->data.length > PEER_MAX_FENCE_BYTES) {
        fence_fail(fence);
        return;
    }
    rank->fence = fence;
    rank->handler->on_fence(rank->context, fence->data.data, fence->data.length);
}

/* Runs in PMIx's thread. */
static pmix_status_t on_fence(const pmix_proc_t procs[], size_t proc_count,
                              const pmix_info_t info[], size_t info_count, char *data,
                              size_t length, pmix_modex_cbfunc_t reply, void *reply_context)
{
    (void)info, (void)info_count;
    if (proc_count == 0)
        return PMIX_ERR_BAD_PARAM;
    struct fence *fence = xcalloc(1, sizeof *fence);
    PMIX_LOAD_NSPACE(fence->world, procs[0].nspace);
    buffer_append(&fence->data, data ?: "", length);
    free(data);
    fence->reply = reply;
    fence->reply_context = reply_context;
    loop_post(fence_host->reporter->loop, pass_fence_on, fence);
    return PMIX_SUCCESS;
}

void pmix_rank_finish_fence(struct pmix_rank *rank, const void *data, size_t length)
{
    struct fence *fence = rank->fence;

    if (!fence)
        return;
    rank->fence = NULL;
    buffer_set_length(&fence->data, 0);
    buffer_append(&fence->data, data, length);
    fence->reply(PMIX_SUCCESS, fence->data.data, length, fence->reply_context, fence_destroy,
                 fence);
}

static int check(pmix_status_t status, const char *action, struct error *error)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return 0;
    return error_set(error, "PMIx cannot %s: %s", action, PMIx_Error_string(status));
}

struct info_entry {
    const char *key;
    const void *value;
    pmix_data_type_t type;
};

static pmix_info_t *info_create(const struct info_entry *settings, size_t count)
{
    pmix_info_t *info = xcalloc(count, sizeof *info);

    for (size_t i = 0; i < count; i++)
        PMIx_Info_load(&info[i], settings[i].key, settings[i].value, settings[i].type);
    return info;
}

/* PMIx wants a folder, but writes nothing there with these settings. */
static void start_server(void *context)
{
    static pmix_server_module_t module = {.fence_nb = on_fence};
    struct pmix_host *host = context;
    const char *folder = host->reporter->config.reporter.spool_dir;
    const struct info_entry settings[] = {
        {PMIX_SERVER_TMPDIR, folder, PMIX_STRING},
        {PMIX_SYSTEM_TMPDIR, folder, PMIX_STRING},
        {PMIX_HOSTNAME, "here", PMIX_STRING},
    };
    pmix_info_t *info = info_create(settings, ARRAY_SIZE(settings));

    host->server_status = PMIx_server_init(&module, info, ARRAY_SIZE(settings));
    PMIX_INFO_FREE(info, ARRAY_SIZE(settings));
}

/* The maps are required, but only this node's name has to be right. */
static pmix_status_t register_world(const struct mpi_world *world, const pmix_nspace_t name)
{
    struct buffer nodes = {0}, ranks = {0};
    char *node_map = NULL, *rank_map = NULL, own_rank[16];
    const uint32_t zero = 0, one = 1;

    for (uint32_t rank = 0; rank < world->size; rank++) {
        buffer_puts(&nodes, rank ? "," : "");
        if (rank == world->rank)
            buffer_puts(&nodes, "here");
        else
            buffer_printf(&nodes, "rank%u", rank);
        buffer_printf(&ranks, "%s%u", rank ? ";" : "", rank);
    }
    snprintf(own_rank, sizeof own_rank, "%u", world->rank);
    pmix_status_t status =
        PMIx_generate_regex(nodes.data, &node_map) ?: PMIx_generate_ppn(ranks.data, &rank_map);
    const struct info_entry settings[] = {
        {PMIX_UNIV_SIZE, &world->size, PMIX_UINT32}, {PMIX_JOB_SIZE, &world->size, PMIX_UINT32},
        {PMIX_MAX_PROCS, &world->size, PMIX_UINT32}, {PMIX_APPNUM, &zero, PMIX_UINT32},
        {PMIX_LOCAL_SIZE, &one, PMIX_UINT32},        {PMIX_LOCAL_PEERS, own_rank, PMIX_STRING},
        {PMIX_NODE_MAP, node_map, PMIX_REGEX},       {PMIX_PROC_MAP, rank_map, PMIX_REGEX},
    };
    if (status == PMIX_SUCCESS) {
        pmix_info_t *info = info_create(settings, ARRAY_SIZE(settings));

        status = PMIx_server_register_nspace(name, 1, info, ARRAY_SIZE(settings), NULL, NULL);
        PMIX_INFO_FREE(info, ARRAY_SIZE(settings));
    }
    free(node_map);
    free(rank_map);
    buffer_free(&nodes);
    buffer_free(&ranks);
    return status;
}

static void register_rank(void *context)
{
    struct pmix_rank *rank = context;
    struct error *error = &rank->error;
    struct account relay;
    char **environment = NULL;
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, rank->world.name, rank->world.rank);
    if (account_by_name(rank->host->reporter->config.site.relay_user, &relay, error) < 0 ||
        check(rank->host->server_status, "start", error) < 0 ||
        check(register_world(&rank->world, proc.nspace), "register the group", error) < 0 ||
        check(PMIx_server_register_client(&proc, relay.uid, relay.gid, NULL, NULL, NULL),
              "register the relay", error) < 0 ||
        check(PMIx_server_setup_fork(&proc, &environment), "prepare the relay", error) < 0)
        return;
    for (char **setting = environment; setting && *setting; setting++) {
        buffer_append(&rank->settings, *setting, strlen(*setting) + 1);
        free(*setting);
    }
    free(environment);
}

static void on_rank_registered(void *context)
{
    struct pmix_rank *rank = context;

    if (rank->handler)
        rank->handler->on_registered(rank->context, rank->settings.data ? &rank->settings : NULL,
                                     rank->error.text);
    buffer_free(&rank->settings);
}

static void deregister_rank(void *context)
{
    const struct pmix_rank *rank = context;
    pmix_nspace_t name;

    PMIX_LOAD_NSPACE(name, rank->world.name);
    if (rank->host->server_status == PMIX_SUCCESS)
        PMIx_server_deregister_nspace(name, NULL, NULL);
}

struct pmix_host *pmix_host_create(struct reporter *reporter)
{
    struct pmix_host *host = xcalloc(1, sizeof *host);

    host->reporter = reporter;
    fence_host = host;
    setenv("PMIX_MCA_gds", "hash", 1);
    setenv("PMIX_MCA_psec", "native", 1);
    setenv("HWLOC_SYNTHETIC", "pu:1", 1);
    setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 1);
    setenv("HOME", "/", 1);
    return host;
}

void pmix_host_start(struct pmix_host *host)
{
    if (host->worker)
        return;
    host->worker = loop_worker_create(host->reporter->loop);
    loop_worker_submit(host->worker, start_server, NULL, host);
}

struct pmix_rank *pmix_rank_create(struct pmix_host *host, const struct mpi_world *world,
                                   const struct pmix_handler *handler, void *context)
{
    struct pmix_rank *rank = xcalloc(1, sizeof *rank);

    *rank =
        (struct pmix_rank){.host = host, .world = *world, .handler = handler, .context = context};
    DL_APPEND(host->ranks, rank);
    loop_worker_submit(host->worker, register_rank, on_rank_registered, rank);
    return rank;
}

void pmix_rank_destroy(struct pmix_rank *rank)
{
    if (rank->fence)
        fence_fail(rank->fence);
    rank->handler = NULL;
    DL_DELETE(rank->host->ranks, rank);
    loop_worker_submit(rank->host->worker, deregister_rank, free, rank);
}
