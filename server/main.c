/* dcprof-server: the options, and the commands that they run instead of serving. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/trust.h"
#include "server/heap.h"
#include "server/server.h"
#include "server/store/backup.h"
#include "server/store/upkeep.h"

enum {
    EXIT_USAGE = 2
};

static const char help[] =
    "usage: dcprof-server [--config FILE] [--backup FILE | --restore FILE | --delete-user USER]\n\n"
    "Stores the profiles that nodes upload, and serves them. Started as root, it becomes\n"
    "site.server_user first. SIGTERM stops it gracefully.\n\n"
    "  --config FILE       instead of " DCPROF_SYSCONFDIR "/dcprof/dcprof.conf\n"
    "  --backup FILE       copy the database, while the server runs or not\n"
    "  --restore FILE      replace the database by a backup; stop the server first\n"
    "  --delete-user USER  delete every job and link of a user name or uid\n\n"
    "example:\n  dcprof-server --backup /var/lib/dcprof/monday.db\n";

static int become_server_user(const struct site_config *site, struct error *error)
{
    struct account user;

    if (account_by_name(site->server_user, &user, error) < 0)
        return error_prefix(error, "site.server_user");
    if (user.uid == 0)
        return error_set(error, "site.server_user must not be root");
    if (geteuid() == 0 &&
        (initgroups(user.name, user.gid) < 0 || setgid(user.gid) < 0 || setuid(user.uid) < 0))
        return error_errno(error, "cannot become %s", user.name);
    if (geteuid() != user.uid)
        return error_set(error, "run this as %s, which is site.server_user, or as root", user.name);
    return 0;
}

/* Whoever could change one of these could read every job. The database has files beside it. */
static int check_paths(const struct server_config *config, struct error *error)
{
    char *database = xstrdup(config->database);
    const char *const settings[][2] = {
        {"server.database", dirname(database)},
        {"server.database", config->database},
        {"server.web_dir", config->web_dir},
        {"server.proxy_secret_file", config->proxy_secret_file},
        {"server.forward_ca_file", config->forward_ca_file},
    };
    int status = 0;

    for (size_t i = 0; i < ARRAY_SIZE(settings) && status == 0; i++)
        status = trust_setting(settings[i][0], settings[i][1], geteuid(), error);
    free(database);
    return status;
}

/* Held until the process ends. */
static int lock_database(const char *database, struct error *error)
{
    char *path = xasprintf("%s.lock", database);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int status = 0;

    if (fd < 0)
        status = error_errno(error, "server.database: cannot create %s", path);
    else if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        status = error_set(error, "a dcprof-server is running on %s; stop it first", database);
    free(path);
    return status;
}

static int serve(const struct config *config, const char *argument, struct error *error)
{
    struct rlimit files;

    (void)argument;
    log_init("dcprof-server", true);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    heap_init();
    return lock_database(config->server.database, error) < 0 ? -1 : server_run(config, error);
}

/* Root has become the server's user by now, which a plain "Permission denied" would not tell. */
static int report_copy(const struct config *config, int status, const char *done, const char *path,
                       struct error *error)
{
    if (status < 0)
        return error_prefix(error, "as the user %s", config->site.server_user);
    printf("%s %s\n", done, path);
    return 0;
}

static int back_up(const struct config *config, const char *path, struct error *error)
{
    int status = store_backup(config->server.database, path, error);

    return report_copy(config, status, "backed up to", path, error);
}

static int restore(const struct config *config, const char *path, struct error *error)
{
    if (lock_database(config->server.database, error) < 0)
        return -1;

    int status = store_restore(config->server.database, path, error);
    return report_copy(config, status, "restored from", path, error);
}

static int delete_user(const struct config *config, const char *name, struct error *error)
{
    struct account user;
    int64_t uid;

    if (!parse_int(name, 0, UINT32_MAX, &uid)) {
        if (account_by_name(name, &user, error) < 0)
            return error_set(error, "there is no user '%s'; give the uid instead", name);
        uid = user.uid;
    }

    struct store *store = store_open(config->server.database, error);
    int count = store ? store_delete_user(store, uid, error) : -1;
    store_close(store);
    if (count < 0)
        return -1;
    printf("deleted %d job%s of %s\n", count, count == 1 ? "" : "s", name);
    return 0;
}

typedef int (*command_function)(const struct config *config, const char *argument,
                                struct error *error);

int main(int argc, char **argv)
{
    static const command_function commands[] = {serve, back_up, restore, delete_user};
    static const struct option options[] = {
        {"backup", required_argument, NULL, 1},
        {"restore", required_argument, NULL, 2},
        {"delete-user", required_argument, NULL, 3},
        {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    static struct config config;
    const char *path = config_default_path, *argument = NULL;
    struct error error;
    int chosen = 0;

    log_init("dcprof-server", false);
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h' || option == 'v') {
            fputs(option == 'h' ? help : "dcprof-server " DCPROF_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        if (option == 'c') {
            path = optarg;
        } else if (option == '?' || chosen) {
            log_line("see --help");
            return EXIT_USAGE;
        } else {
            chosen = option;
            argument = optarg;
        }
    }
    if (optind < argc) {
        log_line("unexpected '%s' (see --help)", argv[optind]);
        return EXIT_USAGE;
    }

    umask(0077);
    if (trust_setting("the configuration", path, geteuid(), &error) < 0 ||
        config_load(&config, path, &error) < 0 || become_server_user(&config.site, &error) < 0 ||
        check_paths(&config.server, &error) < 0 ||
        commands[chosen](&config, argument, &error) < 0) {
        log_line("%s", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
