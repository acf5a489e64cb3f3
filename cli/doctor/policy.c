#include "cli/doctor/policy.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/probe.h"
#include "lib/util/alloc.h"
#include "lib/wire/layer_table.h"

/* The word may begin with PARTITION and a colon. */
static bool is_layer_or_switch(const char *word)
{
    static const char *const switches[] = {"all", "off", "exact", "quiet"};
    const char *name = strchr(word, ':') ? strchr(word, ':') + 1 : word;

    if (layer_named(name))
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

/* If sinfo fails, the name cannot be checked, and passes. */
static bool is_partition(const char *name)
{
    const char *const argv[] = {"sinfo", "--all", "--noheader", "--format=%R", NULL};
    bool succeeded;
    char *names = probe_command(argv, &succeeded), *rest;
    const char *found = names ? strtok_r(names, "\n", &rest) : NULL;

    while (found && strcmp(found, name) != 0)
        found = strtok_r(NULL, "\n", &rest);
    bool is_known = found || !succeeded;
    free(names);
    return is_known;
}

static bool has_no_unknown_partition(const char *word)
{
    char *name = xstrndup(word, strcspn(word, ":"));
    bool is_valid = !strchr(word, ':') || is_partition(name);

    free(name);
    return is_valid;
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

enum verdict check_policy(const struct installation *here, struct diagnosis *diagnosis)
{
    const struct plugin_config *site = &here->config.plugin;

    if (has_bad_word("layers", site->layers, is_layer_or_switch, diagnosis) ||
        has_bad_word("default_layers", site->default_layers, is_layer_or_switch, diagnosis))
        return advise(VERDICT_FAILED, diagnosis, "the layers are %s",
                      layer_list_names(" and ").text);
    if (has_bad_word("users", site->users, is_user_or_group, diagnosis) ||
        has_bad_word("exact", site->exact, may_have_exact, diagnosis))
        return advise(VERDICT_WARNING, diagnosis, "name a user, or a group after @");
    if (has_bad_word("partitions", site->partitions, is_partition, diagnosis) ||
        has_bad_word("default_layers", site->default_layers, has_no_unknown_partition, diagnosis))
        return advise(VERDICT_WARNING, diagnosis, "name a partition that `sinfo --all` lists");
    if (site->enabled)
        return passed(diagnosis, "profiling is on");
    error_set(&diagnosis->seen, "profiling is switched off");
    return advise(VERDICT_WARNING, diagnosis, "set enabled = yes in [plugin]");
}
