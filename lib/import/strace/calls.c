#include "lib/import/strace/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

enum {
    MAX_TYPES = 2048,
    MAX_ERRORS_OF_A_TYPE = 256,
    MAX_SYSCALL_NUMBER = 600,
};

static const struct call_spec *spec_of(const struct call_spec *specs, const char *name)
{
    for (; specs->names; specs++)
        if (text_in_list(name, specs->names))
            return specs;
    return NULL;
}

static bool is_named(int number, bool compat, const char *text)
{
    const char *name = syscall_name(number, compat);

    return name && *name == *text && strcmp(name, text) == 0;
}

bool call_name_is_known(const struct call_spec *specs, struct span name)
{
    char *text = xstrndup(name.at, span_length(name));
    bool is_known = spec_of(specs, text) || span_starts(name, "syscall_");

    for (int number = 0; number < MAX_SYSCALL_NUMBER && !is_known; number++)
        is_known = is_named(number, false, text) || is_named(number, true, text);
    free(text);
    return is_known;
}

struct call_type *call_type_find(const struct call_types *types, struct span name)
{
    unsigned hash = span_hash(name); /* the macro would work it out several times */
    struct call_type *type;

    HASH_FIND_BYHASHVALUE(hh, types->by_name, name.at, span_length(name), hash, type);
    return type;
}

bool call_types_seem_unfiltered(const struct call_types *types)
{
    return call_type_find(types, span_of("execve")) &&
           (call_type_find(types, span_of("set_tid_address")) ||
            call_type_find(types, span_of("sched_getaffinity")));
}

struct call_type *call_type_add(struct call_types *types, struct span name)
{
    static const struct call_spec only_counted;

    if (HASH_COUNT(types->by_name) >= MAX_TYPES)
        return NULL;

    struct call_type *type = xcalloc(1, sizeof *type);
    type->name = xstrndup(name.at, span_length(name));
    type->spec = spec_of(types->specs, type->name) ?: &only_counted;
    type->stats.latency_ns = type->stats.gap_ns = HISTOGRAM_NULL;
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, types->by_name, type->name, span_length(name), span_hash(name),
                                type);
    return type;
}

const char *call_type_fail(struct call_type *type, struct span detail)
{
    struct span name = span_trim(span_before(detail, "("));
    struct call_error *error;
    int kinds = 0;

    if (span_empty(name)) /* "(errno 600)" */
        name = span_before(span_after(detail, "("), ")");
    name.end = name.at + MIN(span_length(name), sizeof error->name - 1);
    type->stats.errors++;
    LL_FOREACH (type->errors, error)
        if (span_is(name, error->name) || ++kinds == MAX_ERRORS_OF_A_TYPE)
            break;
    if (!error) {
        error = xcalloc(1, sizeof *error);
        memcpy(error->name, name.at, span_length(name));
        LL_APPEND(type->errors, error);
    }
    error->count++;
    return error->name;
}

void call_types_free(struct call_types *types)
{
    struct call_type *type, *next_type;
    struct call_error *error, *next_error;

    HASH_ITER (hh, types->by_name, type, next_type) {
        HASH_DELETE(hh, types->by_name, type);
        LL_FOREACH_SAFE (type->errors, error, next_error)
            free(error);
        free(type->name);
        free(type);
    }
}
