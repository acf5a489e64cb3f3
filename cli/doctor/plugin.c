/* The SPANK plugin, on login and compute nodes. The client links nothing of Slurm's, so it asks
 * Slurm's commands. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/policy.h"
#include "cli/doctor/probe.h"
#include "lib/util/alloc.h"
#include "lib/util/trust.h"

#define REBUILD "build dcprof-node again, with this Slurm's headers"

static enum verdict check_files(const struct installation *here, struct diagnosis *diagnosis)
{
    char *path = xasprintf("%s/spank_dcprof.so", here->node_folder);
    enum verdict verdict =
        trust_path(path, 0, &diagnosis->seen) == 0
            ? passed(diagnosis, "%s", path)
            : advise(VERDICT_FAILED, diagnosis, "install dcprof-node, where only root can write");

    free(path);
    return verdict;
}

/* "slurm-wlm 22.05.8" and "22.05.3" are both of release 22.05. */
static bool is_same_release(const char *running, const char *built)
{
    const char *number = strrchr(running, ' '), *last_dot = strrchr(built, '.');

    return number && last_dot && strncmp(number + 1, built, (size_t)(last_dot - built + 1)) == 0;
}

static enum verdict check_version(const struct installation *here, struct diagnosis *diagnosis)
{
    bool has_slurm;
    char *path = xasprintf("%s/slurm-version", here->node_folder), *built = probe_file(path);
    char *running = probe_command((const char *[]){"sinfo", "--version", NULL}, &has_slurm);
    enum verdict verdict = VERDICT_OK;

    if (!has_slurm) {
        error_set(&diagnosis->seen, "`sinfo --version` failed: %.300s", running ? running : "");
        verdict = advise(VERDICT_FAILED, diagnosis, "put Slurm's commands on PATH");
    } else if (!built) {
        verdict = skipped(diagnosis, "%.50s, and no plugin to compare", running);
    } else {
        error_set(&diagnosis->seen, "%.50s; the plugin was built for %.20s", running, built);
        if (!is_same_release(running, built))
            verdict = advise(VERDICT_FAILED, diagnosis, REBUILD);
    }
    free(running);
    free(built);
    free(path);
    return verdict;
}

/* srun names a plugin only if plugstack.conf does, and it then could not be loaded. */
static enum verdict explain_refusal(const char *output, const char *mention,
                                    struct diagnosis *diagnosis)
{
    const char *line = memrchr(output, '\n', (size_t)(mention - output));

    line = line ? line + 1 : output;
    error_set(&diagnosis->seen, "plugstack.conf names the plugin, but Slurm refuses it: %.*s",
              (int)strcspn(line, "\n"), line);
    if (strcasestr(diagnosis->seen.text, "incompatible") ||
        strstr(diagnosis->seen.text, "undefined symbol"))
        return advise(VERDICT_FAILED, diagnosis,
                      "that file is for another release of Slurm: " REBUILD);
    return advise(VERDICT_FAILED, diagnosis,
                  "install dcprof-node so that every user can read that file, or correct its path");
}

static enum verdict check_loaded(const struct installation *here, struct diagnosis *diagnosis)
{
    bool succeeded;
    char *help = probe_command((const char *[]){"srun", "--help", NULL}, &succeeded) ?: xstrdup("");
    const char *mention = strstr(help, "spank_dcprof.so");
    enum verdict verdict;

    if (strstr(help, "--dcprof")) {
        verdict = passed(diagnosis, "srun has --dcprof");
    } else if (mention) {
        verdict = explain_refusal(help, mention, diagnosis);
    } else if (!succeeded) {
        error_set(&diagnosis->seen, "`srun --help` failed: %.*s", (int)strcspn(help, "\n"), help);
        verdict =
            advise(VERDICT_FAILED, diagnosis, "srun must be on PATH, and work without dcprof");
    } else {
        error_set(&diagnosis->seen, "srun does not load the plugin");
        verdict = advise(VERDICT_FAILED, diagnosis,
                         "add to Slurm's plugstack.conf: optional %s/spank_dcprof.so config=%s",
                         here->node_folder, here->config_path);
    }
    free(help);
    return verdict;
}

const struct check plugin_checks[] = {
    {"plugin", check_files},
    {"slurm", check_version},
    {"plugstack", check_loaded},
    {"policy", check_policy},
    {0},
};
