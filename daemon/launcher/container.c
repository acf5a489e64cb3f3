#include "daemon/launcher/container.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/log.h"

#define DCPROFD_IN_IMAGE "/usr/lib/dcprof/dcprofd"

// clang-format off
#define CAPABILITY(name) {#name, name}
// clang-format on

/* dcprofd's; each of its children keeps fewer, or none. */
static const struct capability {
    const char *name;
    int number;
} capabilities[] = {
    CAPABILITY(CAP_BPF),       CAPABILITY(CAP_PERFMON),
    CAPABILITY(CAP_SYS_ADMIN), /* takes the collector off the network */
    CAPABILITY(CAP_CHOWN),     /* gives the spool to the reporter */
    CAPABILITY(CAP_KILL),      CAPABILITY(CAP_SETUID),
    CAPABILITY(CAP_SETGID),    CAPABILITY(CAP_SETPCAP),
};

void command_add(struct command_line *command, const char *word)
{
    if (command->count < COMMAND_MAX_WORDS)
        command->words[command->count++] = word;
}

/* The runtime fails if it is asked for one that root lacks here. */
static void add_capabilities(struct command_line *command)
{
    struct buffer list = {0};

    for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
        if (prctl(PR_CAPBSET_READ, capabilities[i].number) == 1)
            buffer_printf(&list, "%s%s", list.length ? "," : "", capabilities[i].name);
    command_add(command, "--add-caps");
    command_add(command, buffer_take(&list));
}

/* A missing path is skipped, so that the program that needs it can report that itself. */
static void add_bind(struct command_line *command, const char *path, const char *mode)
{
    if (path[0] != '/' || access(path, F_OK) < 0)
        return;
    command_add(command, "--bind");
    command_add(command, xasprintf("%s:%s:%s", path, path, mode));
}

/* Binds the file's folder, because a bind of the file itself would go on showing the old one after
 * it is replaced, as munged's socket or a renewed token is. */
static void add_folder_of(struct command_line *command, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return;
    bool is_top_level = slash == strchr(path + 1, '/') || slash == path;
    add_bind(command, is_top_level ? path : xstrndup(path, (size_t)(slash - path)), "ro");
}

/* The runtimes make their own /dev, and fail if asked to bind anything into its /dev/shm. */
static void add_spool(struct command_line *command, const char *path)
{
    if (strncmp(path, "/dev/", strlen("/dev/")) == 0)
        log_line("the spool lasts only as long as the container, which cannot reach %s; set "
                 "reporter.spool_dir below /run instead",
                 path);
    else
        add_bind(command, path, "rw");
}

static void add_binds(struct command_line *command, const struct config *config,
                      const char *config_path)
{
    static const char *const from_host[] = {
        "/sys", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf", "/etc/localtime",
    };
    static const char *const system_authorities[] = {"/etc/ssl/certs", "/etc/pki"};
    const struct site_config *site = &config->site;
    char *extra = xstrdup(config->plugin.binds), *rest;

    for (size_t i = 0; i < ARRAY_SIZE(from_host); i++)
        add_bind(command, from_host[i], "ro");
    for (size_t i = 0; !site->ca_file[0] && i < ARRAY_SIZE(system_authorities); i++)
        add_bind(command, system_authorities[i], "ro");
    add_folder_of(command, config_path);
    add_folder_of(command, site->ca_file);
    add_folder_of(command, config->reporter.token_file);
    add_folder_of(command, site->munge_socket[0] ? site->munge_socket : "/run/munge/socket");
    add_bind(command, site->run_dir, "rw");
    for (char *path = strtok_r(extra, ", ", &rest); path; path = strtok_r(NULL, ", ", &rest))
        add_bind(command, path, "ro");
}

void container_add_command(struct command_line *command, const struct config *config,
                           const char *config_path, const struct runtime_paths *paths,
                           bool with_spool)
{
    /* Not --containall: the collector must share the host's PID namespace. */
    static const char *const options[] = {"--silent",  "exec",       "--no-privs", "--contain",
                                          "--no-home", "--cleanenv", "--pwd",      "/"};

    command_add(command, paths->runtime);
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        command_add(command, options[i]);
    add_capabilities(command);
    add_binds(command, config, config_path);
    if (with_spool)
        add_spool(command, config->reporter.spool_dir);
    command_add(command, paths->payload);
    command_add(command, DCPROFD_IN_IMAGE);
}
