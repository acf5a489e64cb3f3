#include "bcc_follower/web.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bcc_follower/client_uid.h"
#include "lib/legacy/legacy.h"
#include "lib/util/alloc.h"

enum {
    MAX_CONNECTIONS = 128,
    IDLE_TIMEOUT_S = 30,
};

struct web {
    bool any_user;
    pthread_mutex_t lock;
    struct profile *profile;
};

static struct legacy_reply refusal(int status, const char *reason)
{
    struct legacy_reply reply = {.status = status, .content_type = "application/json"};

    buffer_printf(&reply.body, "{\"error\":\"%s\"}\n", reason);
    return reply;
}

static bool is_owner(struct MHD_Connection *connection)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uid_t uid;

    return client_uid(socket, &uid) && (uid == 0 || uid == geteuid());
}

/* Otherwise a web page could point a name of its own at 127.0.0.1, and read the answers. */
static bool names_loopback(struct MHD_Connection *connection)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");

    for (size_t i = 0; host && i < ARRAY_SIZE(names); i++) {
        size_t length = strlen(names[i]);

        if (strncasecmp(host, names[i], length) == 0 && (!host[length] || host[length] == ':'))
            return true;
    }
    return !host;
}

static struct legacy_reply answer(struct web *web, struct MHD_Connection *connection,
                                  const char *method, const char *path)
{
    if (!web->any_user && !is_owner(connection))
        return refusal(MHD_HTTP_FORBIDDEN, "another user runs this; see its --any_user");
    if (!names_loopback(connection))
        return refusal(MHD_HTTP_FORBIDDEN, "ask for localhost or 127.0.0.1");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served");

    pthread_mutex_lock(&web->lock);
    struct legacy_reply reply = legacy_answer(
        &(struct legacy_source){.profile = web->profile, .rank_is_node_index = true}, path);
    pthread_mutex_unlock(&web->lock);
    return reply;
}

static enum MHD_Result on_request(void *web, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_length, void **state)
{
    (void)version, (void)upload, (void)upload_length, (void)state;
    struct legacy_reply reply = answer(web, connection, method, path);
    struct MHD_Response *response = allocated(
        MHD_create_response_from_buffer(reply.body.length, reply.body.data, MHD_RESPMEM_MUST_FREE));

    MHD_add_response_header(response, "Content-Type", reply.content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    enum MHD_Result result = MHD_queue_response(connection, (unsigned)reply.status, response);
    MHD_destroy_response(response);
    return result;
}

struct web *web_start(uint16_t port, bool any_user, struct error *error)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct web *web = xcalloc(1, sizeof *web);

    *web = (struct web){any_user, PTHREAD_MUTEX_INITIALIZER, profile_create()};
    if (MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, port, NULL, NULL, on_request, web,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_LIMIT,
                         MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
                         MHD_OPTION_END))
        return web;
    error_errno(error, "cannot listen on 127.0.0.1:%u", port);
    profile_destroy(web->profile);
    free(web);
    return NULL;
}

void web_show(struct web *web, struct profile *profile)
{
    pthread_mutex_lock(&web->lock);
    profile_destroy(web->profile);
    web->profile = profile;
    pthread_mutex_unlock(&web->lock);
}
