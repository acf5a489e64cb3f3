/* dcprof-launch: starts dcprofd, in its container, for the plugin or for systemd. Everything that
 * it runs and opens is chosen by dcprof.conf, which only root can change. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/launcher/container.h"
#include "daemon/launcher/detach.h"
#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/trust.h"
#include "lib/wire/launcher.h"
#include "lib/wire/refusal.h"

#define SYSTEM_PATH "/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    LOG_MAX_BYTES = 4 << 20
};

static const char usage[] = "usage: dcprof-launch CONFIG daemon|notice|systemd\n"
                            "Run by the SPANK plugin and by dcprofd.service, not by hand.\n";

static struct config config;

/* One older log is kept. Where none can be written, as on a read-only root, there is none. Some
 * systems let a group write /var/log, so it is the file that must be root's alone. */
static void open_log(const char *path)
{
    char older[PATH_MAX];
    struct stat status;

    snprintf(older, sizeof older, "%s.1", path);
    if (lstat(path, &status) == 0 && status.st_size > LOG_MAX_BYTES)
        rename(path, older);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_uid == 0 && status.st_nlink == 1) {
        dup2(fd, STDOUT_FILENO);
        dup2(fd, STDERR_FILENO);
    }
    close(fd);
}

/* 0 if there is no such user, which dcprofd then reports. */
static uid_t reporter_uid(void)
{
    struct account reporter;
    struct error ignored;

    return account_by_name(config.site.reporter_user, &reporter, &ignored) == 0 ? reporter.uid : 0;
}

/* Whoever could change these files could redirect or forge the uploads. */
static int check_upload_files(struct error *error)
{
    if (trust_setting("site.ca_file", config.site.ca_file, 0, error) < 0)
        return -1;
    return trust_setting("reporter.token_file", config.reporter.token_file, reporter_uid(), error);
}

/* dcprofd gives the spool to the reporter's user, and can do without it. Its own check is not
 * enough: in the container, a bound folder shows nothing of the links that lead to it here. */
static bool prepare_spool(const char *path)
{
    uid_t owner = reporter_uid();
    struct error error;

    if (trust_path(path, owner, &error) < 0 && errno == ENOENT)
        mkdir(path, 0700);
    if (trust_path(path, owner, &error) == 0)
        return true;
    log_line("no spool: %s", error.text);
    return false;
}

/* The runtimes obey many variables even under --cleanenv, so they get none but these. */
static int execute(const struct command_line *command, struct error *error)
{
    const char *program = command->words[0];
    char *environment[] = {
        xasprintf("PATH=" SYSTEM_PATH ":%.*s", (int)(strrchr(program, '/') - program), program),
        "HOME=/",
        "LISTEN_FDS=1",
        NULL,
    };

    execve(program, (char **)command->words, environment);
    return error_errno(error, "cannot run %s", program);
}

static pid_t daemon_pid;

static void forward_signal(int number)
{
    kill(daemon_pid, number);
}

/* systemd keeps the socket, and would start a failing dcprofd again and again for the steps that
 * wait on it. So the launcher waits for dcprofd, and refuses those steps if it fails. */
static int execute_and_wait(const struct command_line *command, struct error *error)
{
    int status = 0;

    daemon_pid = fork();
    if (daemon_pid < 0)
        return error_errno(error, "cannot start dcprofd");
    if (daemon_pid == 0)
        return execute(command, error);
    signal(SIGTERM, forward_signal);
    TEMP_FAILURE_RETRY(waitpid(daemon_pid, &status, 0));
    if (status == 0)
        exit(EXIT_SUCCESS);
    return error_set(error,
                     "dcprofd stopped, or could not start; `journalctl -u dcprofd` says why");
}

static int start_daemon(const char *folder, const char *config_path, bool is_activated,
                        struct error *error)
{
    static struct command_line command;
    static struct runtime_paths paths;

    if (runtime_locate(&config.plugin, folder, &paths, error) < 0)
        return -1;
    if (paths.runtime[0])
        container_add_command(&command, &config, config_path, &paths,
                              prepare_spool(config.reporter.spool_dir));
    else
        command_add(&command, paths.payload);
    command_add(&command, "--config");
    command_add(&command, config_path);
    if (!is_activated)
        return execute(&command, error);
    command_add(&command, "--socket-activated");
    return execute_and_wait(&command, error);
}

static int start_notice(const char *folder, const char *config_path, struct error *error)
{
    static struct command_line command;

    command_add(&command, xasprintf("%s/dcprof-notice", folder));
    command_add(&command, config_path);
    return trust_path(command.words[0], 0, error) < 0 ? -1 : execute(&command, error);
}

/* Returns only if it fails. */
static int launch(const char *config_path, const char *mode, struct error *error)
{
    bool is_activated = strcmp(mode, "systemd") == 0;
    struct error detach_error;
    bool is_in_job = !is_activated && detach_from_step(&detach_error) < 0;
    char self[PATH_MAX];

    if (trust_path(config_path, 0, error) < 0 || config_load(&config, config_path, error) < 0)
        return -1;
    if (!is_activated)
        open_log(config.plugin.log_file);
    if (check_upload_files(error) < 0)
        return -1;
    if (!realpath("/proc/self/exe", self))
        return error_errno(error, "cannot find the folder of " LAUNCHER_NAME);
    if (strcmp(mode, "notice") == 0)
        return start_notice(dirname(self), config_path, error);
    /* A notice may stay in the job: it takes only a moment, and reports this very failure. */
    if (is_in_job)
        return error_set(error, "%s", detach_error.text);
    return start_daemon(dirname(self), config_path, is_activated, error);
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 3 || geteuid() != 0 ||
        (strcmp(argv[2], "daemon") != 0 && strcmp(argv[2], "notice") != 0 &&
         strcmp(argv[2], "systemd") != 0)) {
        fputs(usage, stderr);
        return 2;
    }
    log_init(LAUNCHER_NAME, true);
    launch(argv[1], argv[2], &error);
    log_line("%s", error.text);
    refuse_waiting_steps(LAUNCHER_PAYLOAD_FD, error.text);
    return EXIT_FAILURE;
}
