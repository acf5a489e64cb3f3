#include "lib/wire/job_name.h"

#include <string.h>

#include "lib/profile/value.h"

/* Returns what follows the number, or NULL. */
static const char *take_number(const char *text, int64_t *number)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > 10)
        return NULL;
    *number = 0;
    for (size_t i = 0; i < digits; i++)
        *number = *number * 10 + (text[i] - '0');
    return text + digits;
}

/* Only Slurm's own words, so that a file such as 123.json is not taken for a step. */
static bool take_step(const char *text, struct job_name *name)
{
    static const char *const words[] = {"batch", "extern", "interactive", NULL};
    int64_t number;
    const char *rest = take_number(text, &number);

    for (const char *const *word = words; *word && !rest; word++)
        if (strncmp(text, *word, strlen(*word)) == 0)
            rest = text + strlen(*word);
    if (rest && *rest == '+')
        rest = take_number(rest + 1, &number);
    if (!rest || *rest)
        return false;
    memcpy(name->step, text, (size_t)(rest - text));
    return true;
}

bool job_name_parse(const char *text, struct job_name *name)
{
    *name = (struct job_name){.array_task = NONE, .het_offset = NONE};

    const char *rest = take_number(text, &name->id);
    if (rest && (*rest == '_' || *rest == '+'))
        rest = take_number(rest + 1, *rest == '_' ? &name->array_task : &name->het_offset);
    if (!rest)
        return false;
    memcpy(name->job, text, (size_t)(rest - text));
    return !*rest || (*rest == '.' && take_step(rest + 1, name));
}
