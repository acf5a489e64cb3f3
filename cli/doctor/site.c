/* What every machine needs. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/doctor/probe.h"
#include "lib/util/alloc.h"
#include "lib/util/trust.h"
#include "lib/wire/credential.h"

static bool is_open_to_all(const char *path)
{
    char *copy = xstrdup(path);
    struct stat file, folder;
    bool is_open = stat(path, &file) == 0 && file.st_mode & S_IROTH &&
                   stat(dirname(copy), &folder) == 0 && folder.st_mode & S_IXOTH;

    free(copy);
    return is_open;
}

static enum verdict check_permissions(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *const paths[] = {here->config_path, here->config.site.ca_file};

    for (size_t i = 0; i < ARRAY_SIZE(paths) && paths[i][0]; i++) {
        if (trust_path(paths[i], 0, &diagnosis->seen) < 0)
            return advise(VERDICT_FAILED, diagnosis,
                          "it must exist, and only root may write it and its folders: "
                          "chown root, chmod go-w");
        if (!is_open_to_all(paths[i])) {
            error_set(&diagnosis->seen, "not every user can read %.300s", paths[i]);
            return advise(VERDICT_FAILED, diagnosis, "chmod 644 %.300s, and 755 its folder",
                          paths[i]);
        }
    }
    return passed(diagnosis, "all can read the configuration, and only root can change it");
}

static enum verdict check_accounts(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct site_config *site = &here->config.site;

    if (check_account(site->server_user, diagnosis) != VERDICT_OK ||
        check_account(site->reporter_user, diagnosis) != VERDICT_OK)
        return VERDICT_FAILED;
    return passed(diagnosis, "%.64s and %.64s exist", site->server_user, site->reporter_user);
}

static enum verdict check_munge(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct credential_subject subject = {.method = "DOCTOR", .path = "/"};
    const struct site_config *site = &here->config.site;
    char *credential = credential_create(site, site->server_user, &subject, &diagnosis->seen);

    if (!credential)
        return advise(VERDICT_FAILED, diagnosis,
                      "systemctl start munge, or set munge_socket in [site]");
    free(credential);
    return passed(diagnosis, "munged makes credentials");
}

static enum verdict check_answer(const struct site_config *site, int cause, long status,
                                 struct diagnosis *diagnosis)
{
    if (status == 200)
        return passed(diagnosis, "%.300s answers, and accepts this machine's credentials",
                      site->url);
    if (status == 401 || status == 403)
        return advise(VERDICT_FAILED, diagnosis,
                      "give this machine and the server the same MUNGE key, the same time, and the "
                      "same uids for dcprof's accounts");
    if (status)
        return advise(VERDICT_FAILED, diagnosis, "url in [site] must lead to dcprof-server");
    if (cause == EINVAL)
        return advise(VERDICT_FAILED, diagnosis, "set url in [site] to https://HOST:PORT");
    if (cause == EACCES)
        return advise(VERDICT_FAILED, diagnosis,
                      "munged must run, ca_file in [site] must hold the CA of the server's "
                      "certificate, and the certificate must name the host in url");
    return advise(
        VERDICT_FAILED, diagnosis,
        "on the server: systemctl start dcprof-server, run dcprof doctor, and open its port");
}

static enum verdict check_server(const struct installation *here, struct diagnosis *diagnosis)
{
    struct http_response response = {0};

    if (here->config.reporter.token_file[0])
        return skipped(diagnosis, "url is the site's own endpoint");
    int cause = probe_server(&here->config.site, &response, &diagnosis->seen) < 0 ? errno : 0;
    buffer_free(&response.body);
    return check_answer(&here->config.site, cause, response.status, diagnosis);
}

const struct check site_checks[] = {
    {"permissions", check_permissions},
    {"accounts", check_accounts},
    {"munge", check_munge},
    {"server", check_server},
    {0},
};
