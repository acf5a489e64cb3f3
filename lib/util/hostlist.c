#include "lib/util/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

enum {
    MAX_DIGITS = 9
};

struct expansion {
    struct hostlist *list;
    char name[HOSTLIST_MAX_NAME_BYTES];
    struct error *error;
};

static const char *expand_name(struct expansion *state, const char *text, size_t length);

static const char *refuse(struct expansion *state, const char *reason)
{
    error_set(state->error, "bad node list: %s", reason);
    return NULL;
}

/* Returns the number of digits, or 0 if there are none or too many. */
static int read_number(const char **text, long *number)
{
    size_t digits = strspn(*text, "0123456789");

    *number = strtol(*text, NULL, 10);
    *text += digits;
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* `text` follows a '['. Each number in the brackets is joined to the rest of the name. */
static const char *expand_ranges(struct expansion *state, const char *text, size_t length)
{
    const char *close = strchr(text, ']');
    const char *end = NULL;

    if (!close)
        return refuse(state, "a bracket is not closed");
    do {
        long first;
        int width = read_number(&text, &first);
        long last = first;

        if (*text == '-' && (text++, !read_number(&text, &last)))
            width = 0;
        if (!width || last < first || (*text != ',' && *text != ']'))
            return refuse(state, "a range is not FIRST-LAST");
        for (long number = first; number <= last; number++) {
            size_t room = sizeof state->name - length;
            size_t digits = (size_t)snprintf(state->name + length, room, "%0*ld", width, number);

            if (digits >= room)
                return refuse(state, "a name is too long");
            if (!(end = expand_name(state, close + 1, length + digits)))
                return NULL;
        }
    } while (*text++ == ',');
    return end;
}

/* Continues a name of which `length` bytes are known. Returns where its text ends. */
static const char *expand_name(struct expansion *state, const char *text, size_t length)
{
    struct hostlist *list = state->list;

    for (; *text && *text != ','; text++) {
        if (*text == '[')
            return expand_ranges(state, text + 1, length);
        if (!isalnum((unsigned char)*text) && !strchr("-_.", *text))
            return refuse(state, "a name holds a character that no host name has");
        if (length + 1 >= sizeof state->name)
            return refuse(state, "a name is too long");
        state->name[length++] = *text;
    }
    if (length == 0)
        return refuse(state, "a name is empty");
    if (list->count == HOSTLIST_MAX_NAMES)
        return refuse(state, "too many names");
    if ((list->count & (list->count - 1)) == 0)
        list->names = xreallocarray(list->names, 2 * list->count, sizeof *list->names);
    list->names[list->count++] = xstrndup(state->name, length);
    return text;
}

int hostlist_expand(const char *text, struct hostlist *list, struct error *error)
{
    struct expansion state = {.list = list, .error = error};

    *list = (struct hostlist){0};
    while ((text = expand_name(&state, text, 0)))
        if (*text++ == '\0')
            return 0;
    hostlist_free(list);
    return -1;
}

void hostlist_free(struct hostlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (struct hostlist){0};
}
