/* What a compute node needs to get its profiles to the server. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/probe.h"
#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/hostlist.h"
#include "lib/util/json.h"
#include "lib/util/trust.h"

static enum verdict check_node_list(const struct installation *here, struct diagnosis *diagnosis)
{
    struct hostlist nodes = {0};

    if (!here->config.reporter.nodes[0]) {
        error_set(&diagnosis->seen, "no node is listed, so each uploads by itself, without MPI");
        return advise(VERDICT_WARNING, diagnosis, "set nodes in [reporter] to: sinfo -h -o %%N");
    }
    if (hostlist_expand(here->config.reporter.nodes, &nodes, &diagnosis->seen) < 0)
        return advise(VERDICT_FAILED, diagnosis, "set nodes in [reporter] to: sinfo -h -o %%N");
    error_set(&diagnosis->seen, "%zu may take part in a gather", nodes.count);
    hostlist_free(&nodes);
    return VERDICT_OK;
}

/* Only root is told which program listens. */
static bool is_port_taken_by_other_program(int64_t port)
{
    char *filter = xasprintf("sport = %ld", port);
    bool succeeded;
    char *listeners = probe_command((const char *[]){"ss", "-Hltnp", filter, NULL}, &succeeded);
    bool is_anothers = listeners && strstr(listeners, "users:") && !strstr(listeners, "dcprof-rep");

    free(listeners);
    free(filter);
    return is_anothers;
}

static enum verdict check_port(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct reporter_config *reporter = &here->config.reporter;

    if (!is_port_taken_by_other_program(reporter->port))
        return passed(diagnosis, "%ld is dcprof's; it and %ld-%ld must be open between nodes",
                      reporter->port, reporter->relay_port_min,
                      reporter->relay_port_min + reporter->relay_port_count - 1);
    error_set(&diagnosis->seen, "another program has port %ld", reporter->port);
    return advise(VERDICT_FAILED, diagnosis, "set another port in [reporter], on every node");
}

static int is_part(const struct dirent *entry)
{
    return strstr(entry->d_name, ".part") && !strstr(entry->d_name, "-lost.");
}

static enum verdict check_spool(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *path = here->config.reporter.spool_dir;
    struct account owner = {0};
    struct dirent **parts;

    account_by_name(here->config.site.reporter_user, &owner, &diagnosis->seen);
    if (trust_path(path, owner.uid, &diagnosis->seen) < 0)
        return errno == ENOENT ? passed(diagnosis, "%s will be made by the first job", path)
                               : advise(VERDICT_FAILED, diagnosis, "install -d -m 700 -o %s %s",
                                        owner.name, path);
    int count = scandir(path, &parts, is_part, NULL);
    if (count < 0)
        return skipped(diagnosis, "only root can look into %s", path);
    for (int i = 0; i < count; i++)
        free(parts[i]);
    free(parts);
    if (count == 0)
        return passed(diagnosis, "nothing waits in %s", path);
    error_set(&diagnosis->seen, "%d %s in %s", count, count == 1 ? "part waits" : "parts wait",
              path);
    return advise(VERDICT_WARNING, diagnosis,
                  "if they stay, dcprofd's log says why the server does not take them");
}

static bool names_user(const struct buffer *answer, const char *name)
{
    struct json_object *me = json_tokener_parse(answer->data ? answer->data : "");
    const char *user = json_object_get_string(json_object_object_get(me, "user"));
    bool is_named = user && strcmp(user, name) == 0;

    json_object_put(me);
    return is_named;
}

/* The server accepts uploads from one uid only. This asks the server which user the reporter's uid
 * is there. */
static enum verdict check_uploader(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct site_config *site = &here->config.site;
    struct http_response response = {0};
    struct account reporter;

    if (here->config.reporter.token_file[0])
        return check_secret(here->config.reporter.token_file, site->reporter_user, diagnosis);
    if (account_by_name(site->reporter_user, &reporter, &diagnosis->seen) < 0 ||
        seteuid(reporter.uid) < 0)
        return skipped(diagnosis, "only root can act as %.64s, if that exists",
                       site->reporter_user);
    bool was_answered = probe_server(site, &response, &diagnosis->seen) == 0;
    bool is_known = was_answered && names_user(&response.body, reporter.name);

    buffer_free(&response.body);
    if (seteuid(getuid()) < 0)
        abort();
    if (is_known)
        return passed(diagnosis, "the server knows uid %u as %s", reporter.uid, reporter.name);
    if (!was_answered)
        return advise(VERDICT_FAILED, diagnosis, "mend the failures above, and try again");
    error_set(&diagnosis->seen, "uid %u is not %s on the server", reporter.uid, reporter.name);
    return advise(VERDICT_FAILED, diagnosis, "usermod --uid UID %s, with the server's UID for it",
                  reporter.name);
}

const struct check reporter_checks[] = {
    {"nodes", check_node_list},
    {"port", check_port},
    {"spool", check_spool},
    {"upload", check_uploader},
    {0},
};
