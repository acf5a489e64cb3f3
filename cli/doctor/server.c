/* What the machine that runs dcprof-server needs. */
#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor/probe.h"
#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/trust.h"

enum {
    MIN_FREE_MIB = 256
};

static enum verdict check_key(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct server_config *server = &here->config.server;

    if (!server->tls_cert_file[0])
        return skipped(diagnosis, "none, so the server listens only on loopback, for a proxy");
    if (access(server->tls_cert_file, F_OK) < 0) {
        error_errno(&diagnosis->seen, "%.300s", server->tls_cert_file);
        return advise(VERDICT_FAILED, diagnosis, "install the server's certificate there");
    }
    return check_secret(server->tls_key_file, here->config.site.server_user, diagnosis);
}

static enum verdict check_staff(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *const groups[] = {here->config.server.admin_group,
                                  here->config.server.support_group};

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (!groups[i][0] || getgrnam(groups[i]))
            continue;
        error_set(&diagnosis->seen, "there is no group '%.64s'", groups[i]);
        return advise(VERDICT_WARNING, diagnosis,
                      "correct admin_group or support_group in [server]");
    }
    return passed(diagnosis, "the configuration lets root%s%.64s%s%.64s read every job",
                  groups[0][0] ? ", @" : "", groups[0], groups[1][0] ? ", @" : "", groups[1]);
}

static enum verdict check_folder(const char *folder, const char *user, struct diagnosis *diagnosis)
{
    struct account owner = {0};
    struct statvfs disk;
    struct stat status;

    account_by_name(user, &owner, &diagnosis->seen);
    if (stat(folder, &status) < 0 || statvfs(folder, &disk) < 0 || status.st_uid != owner.uid ||
        status.st_mode & (S_IWGRP | S_IWOTH)) {
        error_set(&diagnosis->seen, "%s is not a folder that only %s can write", folder, user);
        return advise(VERDICT_FAILED, diagnosis, "install -d -m 700 -o %s %s", user, folder);
    }
    unsigned long free_mib = disk.f_bavail * disk.f_frsize >> 20;
    error_set(&diagnosis->seen, "%s has %lu MiB free", folder, free_mib);
    if (free_mib >= MIN_FREE_MIB)
        return VERDICT_OK;
    return advise(VERDICT_WARNING, diagnosis,
                  "make room, or set keep_days or max_database_bytes in [server]");
}

static enum verdict check_database(const struct installation *here, struct diagnosis *diagnosis)
{
    char *path = xstrdup(here->config.server.database);
    enum verdict verdict = check_folder(dirname(path), here->config.site.server_user, diagnosis);

    free(path);
    return verdict;
}

static enum verdict check_pages(const struct installation *here, struct diagnosis *diagnosis)
{
    char *path = xasprintf("%s/index.html", here->config.server.web_dir);
    enum verdict verdict = passed(diagnosis, "%s", here->config.server.web_dir);

    if (access(path, R_OK) < 0) {
        error_errno(&diagnosis->seen, "%s", path);
        verdict = advise(VERDICT_FAILED, diagnosis,
                         "set web_dir in [server] to share/dcprof/web of the installation");
    }
    free(path);
    return verdict;
}

/* The server refuses to start if any of these paths is unsafe. */
static enum verdict check_paths(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct server_config *server = &here->config.server;
    const char *user = here->config.site.server_user;
    const char *const trusted[] = {server->database, server->web_dir, server->proxy_secret_file,
                                   server->forward_ca_file};
    const char *const secrets[] = {server->proxy_secret_file, server->forward_token_file};
    struct account owner = {0};

    account_by_name(user, &owner, &diagnosis->seen);
    for (size_t i = 0; i < ARRAY_SIZE(trusted); i++)
        if (trust_setting("[server]", trusted[i], owner.uid, &diagnosis->seen) < 0 &&
            errno == EPERM)
            return advise(VERDICT_FAILED, diagnosis, "chown it to root or %.64s, and chmod go-w",
                          user);
    for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
        if (secrets[i][0] && check_secret(secrets[i], user, diagnosis) != VERDICT_OK)
            return VERDICT_FAILED;
    return passed(diagnosis, "nobody else can change the server's files or read its secrets");
}

static enum verdict check_listening(const struct installation *here, struct diagnosis *diagnosis)
{
    int64_t port = here->config.server.port;

    if (probe_port_is_taken(port))
        return passed(diagnosis, "%ld is in use; it must be open to login and compute nodes", port);
    error_set(&diagnosis->seen, "nothing listens on port %ld", port);
    return advise(VERDICT_FAILED, diagnosis,
                  "systemctl enable --now dcprof-server; journalctl -u dcprof-server");
}

const struct check server_checks[] = {
    {"certificate", check_key},
    {"database", check_database},
    {"staff", check_staff},
    {"pages", check_pages},
    {"files", check_paths},
    {"port", check_listening},
    {0},
};
