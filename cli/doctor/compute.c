/* What a compute node needs to collect. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/probe.h"
#include "lib/config/runtime.h"
#include "lib/profile/json.h"
#include "lib/util/alloc.h"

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
    if (!probe_works(argv, diagnosis))
        return advise(VERDICT_FAILED, diagnosis,
                      "install the image again, and see that loop and squashfs are available");
    if (strcmp(diagnosis->seen.text, "dcprof " DCPROF_VERSION) == 0)
        return passed(diagnosis, "%s runs %s", paths.runtime, paths.payload);
    error_prefix(&diagnosis->seen, "the image is not of version " DCPROF_VERSION);
    return advise(VERDICT_WARNING, diagnosis, "install or build the image of this version");
}

/* Tests BPF by loading it, because distributions backport features to old version numbers. */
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
            advise(VERDICT_FAILED, diagnosis, "dcprof needs Linux 5.18 or later, with BPF allowed");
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

static enum verdict check_activation(const struct installation *here, struct diagnosis *diagnosis)
{
    const char *const argv[] = {"systemctl", "is-active", "dcprofd.socket", NULL};

    (void)here;
    if (access("/run/systemd/system", F_OK) < 0)
        return passed(diagnosis, "no systemd, so the plugin starts dcprofd");
    if (probe_works(argv, diagnosis))
        return passed(diagnosis, "systemd starts dcprofd");
    error_set(&diagnosis->seen, "dcprofd.socket is not active, so the plugin starts dcprofd");
    return advise(VERDICT_WARNING, diagnosis, "systemctl enable --now dcprofd.socket");
}

const struct check compute_checks[] = {
    {"kernel", check_kernel},         {"lockdown", check_lockdown},
    {"selinux", check_selinux},       {"bpf", check_layers},
    {"image", check_image},           {"passwd", check_local_accounts},
    {"activation", check_activation}, {0},
};
