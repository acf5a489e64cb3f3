#include "spank/policy.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

enum {
    /* A directory's group may list thousands of members. */
    LOOKUP_BYTES = 1 << 20
};

typedef bool word_test(const char *word, const struct policy_subject *subject);

static bool any_word(const char *list, word_test *test, const struct policy_subject *subject)
{
    char copy[CONFIG_TEXT_BYTES], *rest;

    snprintf(copy, sizeof copy, "%s", list);
    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        if (test(word, subject))
            return true;
    return false;
}

static bool names_user(const char *word, const struct policy_subject *subject)
{
    static char lookup[LOOKUP_BYTES];
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;

    if (word[0] != '@') {
        getpwnam_r(word, &user, lookup, sizeof lookup, &found_user);
        return found_user && user.pw_uid == subject->uid;
    }
    getgrnam_r(word + 1, &group, lookup, sizeof lookup, &found_group);
    for (int i = 0; found_group && i < subject->group_count; i++)
        if (subject->groups[i] == group.gr_gid)
            return true;
    return false;
}

static bool names_partition(const char *word, const struct policy_subject *subject)
{
    return strcmp(word, subject->partition) == 0;
}

static bool grants_exact(const char *word, const struct policy_subject *subject)
{
    if (strcmp(word, "whole-node") == 0)
        return subject->has_whole_node;
    return strcmp(word, "anyone") == 0 || names_user(word, subject);
}

int policy_default(const struct plugin_config *site, const char *partition,
                   struct profile_request *request, struct error *error)
{
    char copy[CONFIG_TEXT_BYTES], *rest;
    const char *general = "off", *own = NULL;

    snprintf(copy, sizeof copy, "%s", site->default_layers);
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *first = strsep(&word, ":");

        if (!word)
            general = first;
        else if (strcmp(first, partition) == 0)
            own = word;
    }
    if (request_parse(own ? own : general, request, error) < 0)
        return error_prefix(error, "default_layers in dcprof.conf");
    request->quiet = true;
    return 0;
}

int policy_apply(const struct plugin_config *site, const struct policy_subject *subject,
                 struct profile_request *request, struct error *error)
{
    struct profile_request allowed;

    if (!site->enabled)
        return error_set(error, "the site has switched profiling off");
    if (site->users[0] && !any_word(site->users, names_user, subject))
        return error_set(error, "the site has not enabled profiling for your account");
    if (site->partitions[0] && !any_word(site->partitions, names_partition, subject))
        return error_set(error, "the site allows profiling only in the partitions %.200s",
                         site->partitions);
    if (request_parse(site->layers, &allowed, error) < 0)
        return error_prefix(error, "layers in dcprof.conf");

    request->layers &= allowed.layers;
    request->exact = request->exact && any_word(site->exact, grants_exact, subject);
    if (request->interval_s < site->min_interval_s)
        request->interval_s = site->min_interval_s;
    return 0;
}
