/* The SPANK plugin, on login and compute nodes. The client links nothing of Slurm's, so it asks
 * Slurm's commands. */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/probe.h"
#include "lib/util/alloc.h"
#include "lib/util/trust.h"
#include "lib/wire/layer_names.h"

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
            verdict = advise(VERDICT_FAILED, diagnosis,
                             "build dcprof-node again, with this Slurm's headers");
    }
    free(running);
    free(built);
    free(path);
    return verdict;
}

static enum verdict check_loaded(const struct installation *here, struct diagnosis *diagnosis)
{
    bool succeeded;
    char *help = probe_command((const char *[]){"srun", "--help", NULL}, &succeeded);
    bool has_flag = help && strstr(help, "--dcprof");

    free(help);
    if (has_flag)
        return passed(diagnosis, "srun has --dcprof");
    error_set(&diagnosis->seen, "srun does not load the plugin");
    return advise(VERDICT_FAILED, diagnosis,
                  "add to Slurm's plugstack.conf: optional %s/spank_dcprof.so config=%s",
                  here->node_folder, here->config_path);
}

/* The word may begin with PARTITION and a colon. */
static bool is_layer_or_switch(const char *word)
{
    static const char *const switches[] = {"all", "off", "exact", "quiet"};
    const char *name = strchr(word, ':') ? strchr(word, ':') + 1 : word;

    for (size_t i = 0; i < ARRAY_SIZE(layer_names); i++)
        if (strcmp(name, layer_names[i].name) == 0)
            return true;
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
        if (strcmp(name, switches[i]) == 0)
            return true;
    return strncmp(name, "interval=", strlen("interval=")) == 0;
}

static bool is_user_or_group(const char *word)
{
    return word[0] == '@' ? getgrnam(word + 1) != NULL : getpwnam(word) != NULL;
}

static bool may_have_exact(const char *word)
{
    return strcmp(word, "anyone") == 0 || strcmp(word, "whole-node") == 0 || is_user_or_group(word);
}

static bool has_bad_word(const char *key, const char *value, bool (*is_valid)(const char *),
                         struct diagnosis *diagnosis)
{
    char *copy = xstrdup(value), *rest;
    const char *word = strtok_r(copy, ", ", &rest);

    while (word && is_valid(word))
        word = strtok_r(NULL, ", ", &rest);
    bool is_bad = word != NULL;
    if (is_bad)
        error_set(&diagnosis->seen, "%s in [plugin] has the unknown word '%.64s'", key, word);
    free(copy);
    return is_bad;
}

static enum verdict check_policy(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct plugin_config *site = &here->config.plugin;

    if (has_bad_word("layers", site->layers, is_layer_or_switch, diagnosis) ||
        has_bad_word("default_layers", site->default_layers, is_layer_or_switch, diagnosis))
        return advise(VERDICT_FAILED, diagnosis, "the layers are net, time, node, io and syscalls");
    if (has_bad_word("users", site->users, is_user_or_group, diagnosis) ||
        has_bad_word("exact", site->exact, may_have_exact, diagnosis))
        return advise(VERDICT_WARNING, diagnosis, "name a user, or a group after @");
    if (site->enabled)
        return passed(diagnosis, "profiling is on");
    error_set(&diagnosis->seen, "profiling is switched off");
    return advise(VERDICT_WARNING, diagnosis, "set enabled = yes in [plugin]");
}

const struct check plugin_checks[] = {
    {"plugin", check_files},
    {"slurm", check_version},
    {"plugstack", check_loaded},
    {"policy", check_policy},
    {0},
};
