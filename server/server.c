/* Starts the server's parts, waits for a signal, and stops them. */
#include "server/server.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/secret.h"
#include "server/http/listener.h"
#include "server/merge/premerge.h"
#include "server/routes/handlers.h"
#include "server/tasks/tasks.h"

enum {
    SMALL_UPLOADS = 8, /* at once */
    MIN_PROXY_SECRET_BYTES = 16,
};

static char *prefix_of(const char *url)
{
    const char *host = strstr(url, "://");
    const char *path = host ? strchrnul(host + strlen("://"), '/') : "";
    size_t length = strlen(path);

    return xstrndup(path, length - (length && path[length - 1] == '/'));
}

static int read_proxy_secret(struct server *server, struct error *error)
{
    const struct server_config *config = &server->config->server;

    if (!config->proxy_user_header[0])
        return 0;
    if (!config->proxy_secret_file[0])
        return error_set(error, "server.proxy_user_header needs server.proxy_secret_file, or "
                                "anyone could send that header");
    if (!(server->proxy_secret = secret_read_line(config->proxy_secret_file, error)))
        return -1;
    if (strlen(server->proxy_secret) < MIN_PROXY_SECRET_BYTES)
        return error_set(error, "%s must hold at least %d characters", config->proxy_secret_file,
                         MIN_PROXY_SECRET_BYTES);
    return 0;
}

static void init_upload_slots(struct server *server)
{
    int64_t large = value_min(value_max(server->config->server.large_uploads, 1), INT16_MAX);

    sem_init(&server->small_uploads, 0, SMALL_UPLOADS);
    sem_init(&server->large_uploads, 0, 2 * (unsigned)large);
    sem_init(&server->large_decoders, 0, (unsigned)value_min(large, get_nprocs()));
}

static int prepare(struct server *server, struct error *error)
{
    const struct config *config = server->config;
    struct account reporter;

    server->browser_url =
        config->server.browser_url[0] ? config->server.browser_url : config->site.url;
    server->prefix = prefix_of(config->site.url);
    server->browser_prefix = prefix_of(server->browser_url);
    server->started_us = clock_monotonic_us();
    server->premerge = premerge_create();
    init_upload_slots(server);
    if (account_by_name(config->site.reporter_user, &reporter, error) < 0)
        return error_prefix(error, "site.reporter_user");
    server->reporter_uid = reporter.uid;
    if (read_proxy_secret(server, error) < 0 ||
        !(server->store = store_open(config->server.database, error)))
        return -1;
    return token_key_load(&server->token_key, config->server.database, error);
}

static void announce_stop(struct server *server)
{
    server->stopping = true;
    server_notify_all_jobs(server);
    notifier_notify(&server->merge_notifier);
    notifier_notify(&server->forward_notifier);
    notifier_notify(&server->stop_notifier);
}

static int serve(struct server *server, const sigset_t *stop_signals, struct error *error)
{
    struct tasks *tasks = tasks_start(server, error);
    struct listener *listener = tasks ? listener_start(server, error) : NULL;
    int number;

    if (listener) {
        log_line("listening on %s port %d", server->config->server.listen,
                 (int)server->config->server.port);
        sigwait(stop_signals, &number);
        log_line("stopping");
    }
    int status = listener ? 0 : -1;
    announce_stop(server);
    listener_stop(listener);
    tasks_stop(tasks);
    return status;
}

int server_run(const struct config *config, struct error *error)
{
    struct server *server = xcalloc(1, sizeof *server);
    sigset_t stop_signals;

    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);

    server->config = config;
    server->routes = route_table;
    int status = prepare(server, error) < 0 ? -1 : serve(server, &stop_signals, error);

    store_close(server->store);
    premerge_destroy(server->premerge);
    free(server->proxy_secret);
    free(server->prefix);
    free(server->browser_prefix);
    free(server);
    return status;
}
