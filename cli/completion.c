#include "cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "cli/output.h"
#include "lib/findings/rules.h"
#include "lib/util/alloc.h"
#include "lib/wire/layer_table.h"

static void list_layers(struct words *names)
{
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (layer_table[i].name)
            words_add(names, layer_table[i].name);
}

#define AS_CHOICE(id, ...) #id "|"

static const struct {
    const char *option;
    const char *choices; /* separated by |; NULL to use the next member */
    void (*list)(struct words *names);
} options[] = {
    {"--section", .list = output_list_sections}, {"--csv", .list = output_list_tables},
    {"--layers", .list = list_layers},           {"--outcome", .choices = JOB_OUTCOMES},
    {"--state", .choices = PROFILE_STATES},      {"--finding", .choices = RULES(AS_CHOICE)},
};

static void print_choices(const char *choices)
{
    while (*choices) {
        int length = (int)strcspn(choices, "|");

        printf("%.*s\n", length, choices);
        choices += length + (choices[length] == '|');
    }
}

void completion_print(const char *option)
{
    struct words names = {0};

    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        if (strcmp(option, options[i].option) != 0)
            continue;
        if (options[i].list)
            options[i].list(&names);
        else
            print_choices(options[i].choices);
    }
    for (size_t i = 0; i < names.count; i++)
        puts(names.items[i]);
    words_clear(&names);
}
