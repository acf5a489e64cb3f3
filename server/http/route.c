#include "server/http/route.h"

#include <microhttpd.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

static size_t prefix_length(const char *prefix, const char *path)
{
    size_t length = strlen(prefix);

    return strncmp(path, prefix, length) == 0 && path[length] == '/' ? length : 0;
}

const char *route_below_prefix(const struct server *server, const char *path)
{
    size_t site = prefix_length(server->prefix, path);
    size_t browser = prefix_length(server->browser_prefix, path);

    return path + (site > browser ? site : browser);
}

/* Segments are split before they are decoded, so that a name may hold an escaped slash. */
static bool match(const char *pattern, const char *path, char **captures)
{
    for (size_t count = 0; *pattern;) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }

        size_t length = strcspn(path, "/?");
        if (length == 0)
            return false;
        if (captures) {
            captures[count] = xstrndup(path, length);
            MHD_http_unescape(captures[count++]);
        }
        pattern = strchr(pattern, '}') + 1;
        path += length;
    }
    return !*path || *path == '?';
}

/* A misspelt filter that was passed over would give a wrong answer that looks right. */
static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *value)
{
    struct request *request = context;
    const char *known_names = request->route->parameters;

    (void)kind, (void)value;
    if (!name[0] || strcmp(name, "token") == 0 || text_in_list(name, known_names))
        return MHD_YES;
    refuse(request, 400, "there is no parameter '%s' here; this route takes: %s", name,
           known_names[0] ? known_names : "none");
    return MHD_NO;
}

bool route_find(struct request *request)
{
    const char *target = route_below_prefix(request->server, request->target);
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const struct route *other_method = NULL;

    for (const struct route *route = request->server->routes; route->method; route++) {
        if (!match(route->path, target, NULL))
            continue;
        if (strcmp(route->method, method) != 0) {
            other_method = route;
            continue;
        }
        request->route = route;
        match(route->path, target, request->captures);
        if (route->access != ACCESS_ANYONE)
            MHD_get_connection_values(request->http, MHD_GET_ARGUMENT_KIND, check_parameter,
                                      request);
        return !request->reply.status;
    }
    if (!other_method)
        return refuse(request, 404, "there is no route %s; /api/v1/openapi.json lists them",
                      request->path);
    reply_header(request, "Allow", "%s", other_method->method);
    return refuse(request, 405, "%s does not take %s", other_method->path, request->method);
}
