/* The web pages. They hold no data, so anyone may fetch them; and they are read at each request, so
 * a site can replace them without a restart. */
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/url.h"
#include "server/http/auth.h"
#include "server/routes/handlers.h"

#define BASE_MARK "@BASE@"

enum {
    MAX_ASSET_BYTES = 16 << 20
};

static const char *const content_types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".ico", "image/x-icon"},
};

static int read_asset(const struct request *request, const char *name, struct buffer *out,
                      struct error *error)
{
    char *path = xasprintf("%s/%s", request->server->config->server.web_dir, name);
    int status = file_read(path, MAX_ASSET_BYTES, out, error);

    free(path);
    return status;
}

void handle_asset(struct request *request)
{
    const char *name = request->captures[0];
    const char *extension = strrchr(name, '.');
    struct error ignored;

    for (size_t i = 0; i < ARRAY_SIZE(content_types) && extension; i++)
        if (strcmp(extension, content_types[i][0]) == 0)
            request->reply.content_type = content_types[i][1];
    if (name[0] == '.' || strchr(name, '/') ||
        read_asset(request, name, &request->reply.body, &ignored) < 0)
        refuse(request, 404, "there is no asset %s", name);
}

/* The token moves into a cookie, and so out of the address bar, the history and bookmarks. */
static void follow_link(struct request *request, const char *token)
{
    const char *job = request->captures[0];
    struct buffer location = {0};

    if (!auth_set_cookie(request, token, job))
        return;
    buffer_puts(&location, "./");
    url_append_escaped(&location, strrchr(request->path, '/') + 1);
    url_append_query(&location, "cluster", request_query(request, "cluster"));
    url_append_query(&location, "run", request_query(request, "run"));
    reply_header(request, "Location", "%s", location.data);
    request->reply.status = 303;
    buffer_free(&location);
}

static void fill_in_base(struct buffer *out, const char *page, const char *base)
{
    for (const char *mark; (mark = strstr(page, BASE_MARK)); page = mark + strlen(BASE_MARK)) {
        buffer_append(out, page, (size_t)(mark - page));
        buffer_puts(out, base);
    }
    buffer_puts(out, page);
}

void handle_page(struct request *request)
{
    const char *token = request_query(request, "token");
    struct buffer page = {0};
    struct error error;

    if (token) {
        follow_link(request, token);
    } else if (read_asset(request, "index.html", &page, &error) < 0) {
        error_prefix(&error, "server.web_dir");
        refuse_for_now(request, &error);
    } else {
        fill_in_base(&request->reply.body, page.data, request->captures[0] ? "../" : "./");
    }
    buffer_free(&page);
}
