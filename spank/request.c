#include "spank/request.h"

#include <stdio.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/util/spelling.h"
#include "lib/wire/layer_table.h"

#define DEFAULT_INTERVAL_S 5.0
#define MIN_INTERVAL_S 0.1
#define MAX_INTERVAL_S 3600.0

/* Besides the names of layers. */
static const struct list_word {
    const char *name;
    struct profile_request adds;
} words[] = {
    {"all", {.layers = LAYER_ALL}},
    {"exact", {.exact = true}},
    {"quiet", {.quiet = true}},
    {"off", {.off = true}},
    /* So that DCPROF=1 and DCPROF=0 do what they seem to. */
    {"on", {0}},
    {"1", {0}},
    {"0", {.off = true}},
};

static const char *nearer(const char *text, const char *best, const char *other)
{
    return other && spelling_distance(text, other) < spelling_distance(text, best) ? other : best;
}

static int unknown_word(const char *text, struct error *error)
{
    const char *nearest = "interval";

    for (size_t i = 0; i < LAYER_COUNT; i++)
        nearest = nearer(text, nearest, layer_table[i].name);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        nearest = nearer(text, nearest, words[i].name);
    size_t distance = spelling_distance(text, nearest);
    if (distance > 0 && distance <= 2 && distance < strlen(nearest))
        return error_set(error, "unknown word '%.40s'; did you mean '%s'?", text, nearest);
    return error_set(error,
                     "unknown word '%.40s'; choose from %s, exact, quiet, interval=SECONDS and off",
                     text, layer_list_names(", ").text);
}

static int add_word(char *text, struct profile_request *request, struct error *error)
{
    char *value = text;
    const char *name = strsep(&value, "=");

    if (strcmp(name, "interval") == 0) {
        if (value && parse_real(value, MIN_INTERVAL_S, MAX_INTERVAL_S, &request->interval_s))
            return 0;
        return error_set(error, "interval takes from %g to %g seconds, as in interval=10",
                         MIN_INTERVAL_S, MAX_INTERVAL_S);
    }

    struct profile_request adds = {.layers = layer_named(name)};
    bool is_known = adds.layers;
    for (const struct list_word *word = words; !is_known && word < words + ARRAY_SIZE(words);
         word++) {
        is_known = strcmp(name, word->name) == 0;
        adds = word->adds;
    }
    if (!is_known)
        return unknown_word(name, error);
    if (value)
        return error_set(error, "'%s' takes no value", name);
    request->layers |= adds.layers;
    request->exact |= adds.exact;
    request->quiet |= adds.quiet;
    request->off |= adds.off;
    return 0;
}

int request_parse(const char *list, struct profile_request *request, struct error *error)
{
    char copy[200], *rest;

    *request = (struct profile_request){.interval_s = DEFAULT_INTERVAL_S};
    if (snprintf(copy, sizeof copy, "%s", list) >= (int)sizeof copy)
        return error_set(error, "the list is longer than %zu characters", sizeof copy - 1);
    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        if (add_word(word, request, error) < 0)
            return -1;
    if (!request->layers)
        request->layers = LAYER_ALL;
    return 0;
}
