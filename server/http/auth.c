#include "server/http/auth.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/profile/value.h"
#include "lib/util/account.h"
#include "lib/util/clock.h"
#include "server/http/route.h"

#define LOGIN_COOKIE "dcprof_login"
#define BAD_LINK \
    "this link has expired or was revoked; `dcprof login` or `dcprof share` gives a new one"

enum {
    COOKIE_NAME_BYTES = 48
};

static bool in_group(const struct account *account, const char *group)
{
    return group[0] && account_in_group(account, group);
}

/* Root's client signs as the server's user, so those two are one admin. */
static void set_viewer(struct request *request, int64_t uid, int method)
{
    const struct server_config *config = &request->server->config->server;
    struct viewer *viewer = &request->viewer;
    struct account account;
    struct error ignored;

    viewer->method = method;
    viewer->scope.uid = uid == geteuid() ? 0 : uid;
    viewer->scope.everyone = viewer->admin = viewer->scope.uid == 0;
    if (request->route->access == ACCESS_REPORTER ||
        account_by_uid((uid_t)viewer->scope.uid, &account, &ignored) < 0)
        return;
    snprintf(viewer->name, sizeof viewer->name, "%s", account.name);
    viewer->admin |= in_group(&account, config->admin_group);
    viewer->scope.everyone = viewer->admin || in_group(&account, config->support_group);
}

static bool by_munge(struct request *request, const char *credential)
{
    struct error error;

    if (credential_open(&request->server->config->site, credential, &request->claim, &error) < 0)
        return errno == EAGAIN ? refuse_for_now(request, &error)
                               : refuse(request, 401, "%s", error.text);
    set_viewer(request, request->claim.uid, AUTH_MUNGE);
    return true;
}

/* Returns as token_verify does, and has refused the request for -1. */
static int verify(struct request *request, const char *token, struct browser_link *link)
{
    struct server *server = request->server;
    struct error error;
    int result = token ? token_verify(&server->token_key, server->store, token, link, &error) : 0;

    if (result < 0)
        refuse_for_now(request, &error);
    return result;
}

static int by_token(struct request *request, const char *token)
{
    struct viewer *viewer = &request->viewer;
    struct browser_link link;
    int result = verify(request, token, &link);

    if (result <= 0)
        return result;
    snprintf(known(link.job) ? viewer->share : viewer->token, TOKEN_BYTES, "%s", token);
    if (known(link.job)) {
        viewer->scope.shared_job = link.job;
        viewer->method = viewer->method ? viewer->method : AUTH_LINK;
    } else {
        set_viewer(request, link.uid, AUTH_LINK);
    }
    return 1;
}

static bool is_from_proxy(const struct request *request)
{
    const char *secret = request->server->proxy_secret;
    const char *given = request_header(request, "X-Dcprof-Proxy-Secret");

    return secret && given && strlen(given) == strlen(secret) &&
           CRYPTO_memcmp(given, secret, strlen(secret)) == 0;
}

static void by_proxy(struct request *request)
{
    const char *name = request_header(request, request->server->config->server.proxy_user_header);
    struct account account;
    struct error ignored;

    /* A web login that happens to be called root or dcprof-server is not that account. */
    if (name && account_by_name(name, &account, &ignored) == 0 && account.uid != 0 &&
        account.uid != geteuid())
        set_viewer(request, account.uid, AUTH_PROXY);
}

/* Each shared job has its own cookie, which leaves a login and other shares in place. */
static bool share_cookie_name(const char *job, char cookie[COOKIE_NAME_BYTES])
{
    struct job_name name;

    return job && job_name_parse(job, &name) &&
           snprintf(cookie, COOKIE_NAME_BYTES, "dcprof_share_%s", name.job) > 0;
}

static bool by_browser(struct request *request)
{
    const char *job = request_query(request, "job");
    char cookie[COOKIE_NAME_BYTES];

    if (is_from_proxy(request))
        by_proxy(request);
    if (!request->viewer.method && by_token(request, request_cookie(request, LOGIN_COOKIE)) < 0)
        return false;
    return !share_cookie_name(job ? job : request->captures[0], cookie) ||
           by_token(request, request_cookie(request, cookie)) >= 0;
}

static const char *after_scheme(const char *authorization, const char *scheme)
{
    size_t length = strlen(scheme);

    return authorization && strncasecmp(authorization, scheme, length) == 0 ? authorization + length
                                                                            : NULL;
}

static bool identify(struct request *request)
{
    const char *authorization = request_header(request, "Authorization");
    const char *credential = after_scheme(authorization, "MUNGE ");
    const char *token = request_query(request, "token");

    if (credential)
        return by_munge(request, credential);
    if (!token && !is_from_proxy(request))
        token = after_scheme(authorization, "Bearer ");
    if (!token)
        return by_browser(request);

    int result = by_token(request, token);
    return result > 0 || (result == 0 && refuse(request, 401, BAD_LINK));
}

bool auth_admit(struct request *request)
{
    const struct viewer *viewer = &request->viewer;
    enum access access = request->route->access;

    if (access == ACCESS_ANYONE)
        return true;
    if (!identify(request))
        return false;
    if (!viewer->method)
        return refuse(request, 401,
                      "you are not signed in: run `dcprof login` on the cluster and open its link");
    if (access == ACCESS_REPORTER &&
        (viewer->method != AUTH_MUNGE || request->claim.uid != request->server->reporter_uid))
        return refuse(request, 403, "only %s may upload",
                      request->server->config->site.reporter_user);
    if (access == ACCESS_COMMAND && viewer->method != AUTH_MUNGE)
        return refuse(request, 403, "only the dcprof command may do this");
    if (access == ACCESS_STAFF && !viewer->scope.everyone)
        return refuse(request, 403, "only admins and support staff may see this");
    return true;
}

bool auth_confirm(struct request *request)
{
    struct credential_subject subject = {request->method,
                                         route_below_prefix(request->server, request->target),
                                         request->body.data, request->body.length};

    return request->viewer.method != AUTH_MUNGE || credential_covers(&request->claim, &subject) ||
           refuse(request, 401, "the credential was made for another request");
}

static bool is_valid(struct server *server, const char *token)
{
    struct browser_link link;
    struct error ignored;

    return !token[0] || token_verify(&server->token_key, server->store, token, &link, &ignored) > 0;
}

bool auth_is_still_valid(const struct request *request)
{
    return is_valid(request->server, request->viewer.token) &&
           is_valid(request->server, request->viewer.share);
}

bool auth_set_cookie(struct request *request, const char *token, const char *job)
{
    bool secure = strncmp(request->server->browser_url, "https:", strlen("https:")) == 0;
    char cookie[COOKIE_NAME_BYTES] = LOGIN_COOKIE;
    struct browser_link link;
    int result = verify(request, token, &link);

    if (result < 0)
        return false;
    if (result == 0 || (known(link.job) && !share_cookie_name(job, cookie)))
        return refuse(request, 401, BAD_LINK);
    reply_header(request, "Set-Cookie",
                 "%s=%s; Path=%s/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Lax%s", cookie, token,
                 request->server->browser_prefix,
                 (link.expires_us - clock_wall_us()) / US_PER_S + 1, secure ? "; Secure" : "");
    return true;
}
