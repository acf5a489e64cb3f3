/* What a compute node needs. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/probe.h"
#include "lib/config/runtime.h"
#include "lib/profile/json.h"
#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/hostlist.h"
#include "lib/util/trust.h"

static bool file_holds(const char *path, const char *text)
{
    char *content = probe_file(path);
    bool holds = content && strstr(content, text);

    free(content);
    return holds;
}

static enum verdict check_kernel(const struct installation *here, struct diagnosis *diagnosis)
{
    struct utsname system;

    (void)here;
    uname(&system);
    if (access("/sys/kernel/btf/vmlinux", F_OK) == 0)
        return passed(diagnosis, "Linux %s, with BTF", system.release);
    error_set(&diagnosis->seen, "Linux %s has no /sys/kernel/btf/vmlinux", system.release);
    return advise(VERDICT_FAILED, diagnosis, "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
}

static enum verdict check_lockdown(const struct installation *here, struct diagnosis *diagnosis)
{
    (void)here;
    if (!file_holds("/sys/kernel/security/lockdown", "[confidentiality]"))
        return passed(diagnosis, "BPF may read the kernel's memory");
    error_set(&diagnosis->seen, "the kernel's lockdown is at confidentiality, which blinds BPF");
    return advise(VERDICT_FAILED, diagnosis, "boot with lockdown=integrity");
}

static enum verdict check_selinux(const struct installation *here, struct diagnosis *diagnosis)
{
    (void)here;
    if (!file_holds("/sys/fs/selinux/enforce", "1"))
        return passed(diagnosis, "not enforcing");
    error_set(&diagnosis->seen, "enforcing; dcprof brings no policy of its own");
    return advise(VERDICT_WARNING, diagnosis,
                  "if a profiled job fails, `ausearch -m avc -ts recent` shows what to allow");
}

/* Takes a command's failure, and its last words, as what was seen. */
static bool command_works(const char *const *argv, struct diagnosis *diagnosis)
{
    bool succeeded;
    char *output = probe_command(argv, &succeeded);
    const char *last_line = output && strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;

    error_set(&diagnosis->seen, "%s", last_line && *last_line ? last_line : "it failed silently");
    free(output);
    return succeeded;
}

static enum verdict check_image(const struct installation *here, struct diagnosis *diagnosis)
{
    static struct runtime_paths paths;
    const char *const argv[] = {paths.runtime,     "--silent",  "exec", "--no-privs",
                                "--contain",       "--pwd",     "/",    paths.payload,
                                "/usr/bin/dcprof", "--version", NULL};

    if (runtime_locate(&here->config.plugin, here->node_folder, &paths, &diagnosis->seen) < 0)
        return advise(VERDICT_FAILED, diagnosis,
                      "install it where only root can write, or set runtime and image in "
                      "[plugin]; runtime = none needs neither");
    if (!paths.runtime[0])
        return passed(diagnosis, "runtime = none: %s runs on the host", paths.payload);
    if (geteuid() != 0)
        return skipped(diagnosis, "%s is there; only root can try it", paths.payload);
    if (!command_works(argv, diagnosis))
        return advise(VERDICT_FAILED, diagnosis,
                      "install the image again, and see that loop and squashfs are available");
    if (strcmp(diagnosis->seen.text, "dcprof " DCPROF_VERSION) == 0)
        return passed(diagnosis, "%s runs %s", paths.runtime, paths.payload);
    error_prefix(&diagnosis->seen, "the image is not of version " DCPROF_VERSION);
    return advise(VERDICT_WARNING, diagnosis, "install or build the image of this version");
}

/* Whether BPF works is learnt by loading it, never from a version number. */
static enum verdict check_layers(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *const argv[] = {"/proc/self/exe", "run", "--json", "--", "true", NULL};
    bool succeeded;

    (void)here;
    if (geteuid() != 0)
        return skipped(diagnosis, "only root can load the BPF programs");
    char *output = probe_command(argv, &succeeded);
    char *json = output && succeeded ? strchr(output, '{') : NULL;
    struct profile *profile = json ? profile_read_json(json, strlen(json), &diagnosis->seen) : NULL;
    enum verdict verdict = passed(diagnosis, "every layer loads");

    if (!profile) {
        error_set(&diagnosis->seen, "`dcprof run -- true` failed: %.400s", output ? output : "");
        verdict =
            advise(VERDICT_FAILED, diagnosis, "dcprof needs Linux 5.13 or so, with BPF allowed");
    } else if (profile->quality.layers_off.count > 0) {
        error_set(&diagnosis->seen, "the %s layer does not load",
                  profile->quality.layers_off.items[0]);
        verdict = advise(VERDICT_WARNING, diagnosis, "`dcprof run -- true` says why");
    }
    profile_destroy(profile);
    free(output);
    return verdict;
}

static enum verdict check_local_accounts(const struct installation *here,
                                         struct diagnosis *diagnosis)
{
    const struct site_config *site = &here->config.site;
    const char *const names[] = {site->reporter_user, site->relay_user, site->server_user};
    char *users = probe_file("/etc/passwd");
    char *lines = xasprintf("\n%s", users ? users : "");
    enum verdict verdict = passed(diagnosis, "the container finds dcprof's accounts");

    for (size_t i = 0; i < ARRAY_SIZE(names) && verdict == VERDICT_OK; i++) {
        char *entry = xasprintf("\n%s:", names[i]);

        verdict = check_account(names[i], diagnosis);
        if (verdict == VERDICT_OK && !strstr(lines, entry) &&
            strcmp(here->config.plugin.runtime, "none") != 0) {
            error_set(&diagnosis->seen, "%.64s is not in /etc/passwd", names[i]);
            verdict = advise(VERDICT_FAILED, diagnosis,
                             "add it there: the container does not see LDAP or SSSD");
        }
        free(entry);
    }
    free(lines);
    free(users);
    return verdict;
}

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

static enum verdict check_port(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct reporter_config *reporter = &here->config.reporter;
    const char *const find_reporter[] = {"pgrep", "-x", "dcprof-reporter", NULL};

    if (!probe_port_is_taken(reporter->port) || command_works(find_reporter, diagnosis))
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
    error_set(&diagnosis->seen, "%d parts wait in %s", count, path);
    return advise(VERDICT_WARNING, diagnosis,
                  "if they stay, dcprofd's log says why the server does not take them");
}

static enum verdict check_activation(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *const argv[] = {"systemctl", "is-active", "dcprofd.socket", NULL};

    (void)here;
    if (access("/run/systemd/system", F_OK) < 0)
        return passed(diagnosis, "no systemd, so the plugin starts dcprofd");
    if (command_works(argv, diagnosis))
        return passed(diagnosis, "systemd starts dcprofd");
    error_set(&diagnosis->seen, "dcprofd.socket is not active, so the plugin starts dcprofd");
    return advise(VERDICT_WARNING, diagnosis, "systemctl enable --now dcprofd.socket");
}

const struct check compute_checks[] = {
    {"kernel", check_kernel},
    {"lockdown", check_lockdown},
    {"selinux", check_selinux},
    {"bpf", check_layers},
    {"image", check_image},
    {"passwd", check_local_accounts},
    {"nodes", check_node_list},
    {"port", check_port},
    {"spool", check_spool},
    {"activation", check_activation},
    {0},
};
