#include "lib/wire/layer_table.h"

#include <stdio.h>
#include <string.h>

#define ROW(NAME, name, bit, comes_with) {LAYER_##NAME, (comes_with) ? NULL : #name, comes_with},
const struct layer_row layer_table[LAYER_COUNT] = {LAYERS(ROW)};

#define OR_BIT(NAME, name, bit, comes_with) | LAYER_##NAME
_Static_assert((0 LAYERS(OR_BIT)) == (1 << LAYER_COUNT) - 1, "bits must be 0, 1, 2 ..., once each");
_Static_assert(LAYER_COUNT <= 16, "event_header.layer has 16 bits");

uint32_t layer_named(const char *name)
{
    for (const struct layer_row *row = layer_table; row < layer_table + LAYER_COUNT; row++)
        if (row->name && strcmp(name, row->name) == 0)
            return row->bit;
    return 0;
}

struct layer_list layer_list_names(const char *last_separator)
{
    struct layer_list list = {""};
    uint32_t left = LAYER_ALL;

    for (const struct layer_row *row = layer_table; left; row++) {
        size_t used = strlen(list.text);
        const char *separator = left == row->bit ? last_separator : ", ";

        if (row->name)
            snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? separator : "",
                     row->name);
        left &= ~row->bit;
    }
    return list;
}
