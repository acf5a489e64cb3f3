/* dcprofd: the root of dcprof's processes on a node. It runs the collector, the reporter and the
 * relays, each under its own user, and has no other use for its privileges. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/supervisor/listener.h"
#include "daemon/supervisor/main_loop.h"
#include "lib/util/log.h"
#include "lib/util/trust.h"

static const char usage[] =
    "usage: dcprofd --config FILE [--socket-activated]\n"
    "Started by the SPANK plugin or by systemd, with the step socket as descriptor 3.\n";

static int prepare_spool(const char *path, const struct account *owner, struct error *error)
{
    struct stat status;

    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return error_errno(error, "cannot create the spool %s", path);
    if (trust_path(path, owner->uid, error) < 0)
        return -1;
    if (S_ISDIR(status.st_mode) && status.st_uid == 0 &&
        (chmod(path, 0700) < 0 || lchown(path, owner->uid, owner->gid) < 0))
        return error_errno(error, "cannot give the spool %s to the reporter's user", path);
    return 0;
}

static int configure(struct supervisor *supervisor, struct error *error)
{
    static cpu_set_t cpus;
    const struct config *config = &supervisor->config;

    if (trust_path(supervisor->config_path, 0, error) < 0 ||
        config_load(&supervisor->config, supervisor->config_path, error) < 0 ||
        account_unprivileged(&supervisor->reporter_account, config->site.reporter_user, error) <
            0 ||
        account_unprivileged(&supervisor->relay_account, config->site.relay_user, error) < 0)
        return -1;
    if (supervisor->reporter_account.uid == supervisor->relay_account.uid)
        return error_set(error, "reporter_user and relay_user must be different users");
    if (*config->reporter.cpus) {
        if (cpu_list_parse(config->reporter.cpus, &cpus, error) < 0)
            return error_prefix(error, "[reporter] cpus");
        supervisor->cpus = &cpus;
    }
    /* Without a spool the reporter still delivers, from memory. */
    if (prepare_spool(config->reporter.spool_dir, &supervisor->reporter_account, error) < 0)
        log_line("%s", error->text);
    return 0;
}

int main(int argc, char **argv)
{
    static struct supervisor supervisor = {
        .collector = {.program = "dcprof-collector", .kill_at = NEVER, .dead_by = NEVER},
        .reporter = {.program = "dcprof-reporter", .kill_at = NEVER, .dead_by = NEVER},
        .frame_fd = -1,
        .probe_fd = -1,
        .message_fd = -1,
        .request_fd = -1,
    };
    bool socket_activated = false;
    struct error error;

    log_init("dcprofd", true);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--config") == 0 && i + 1 < argc) {
            supervisor.config_path = argv[++i];
        } else if (strcmp(argv[i], "--socket-activated") == 0) {
            socket_activated = true;
        } else {
            bool help = strcmp(argv[i], "--help") == 0;
            fputs(usage, help ? stdout : stderr);
            return help ? 0 : 2;
        }
    }
    if (!supervisor.config_path)
        supervisor.config_path = config_default_path;
    if (listener_check(&error) < 0 || configure(&supervisor, &error) < 0 ||
        main_loop_run(&supervisor, socket_activated, &error) < 0) {
        log_line("%s", error.text);
        return 1;
    }
    return 0;
}
