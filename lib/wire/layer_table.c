#include "lib/wire/layer_table.h"

#include "lib/util/text.h"

#define ROW(NAME, name, bit, comes_with) {LAYER_##NAME, (comes_with) ? NULL : #name, comes_with},
const struct layer_row layer_table[LAYER_COUNT] = {LAYERS(ROW)};

#define OR_BIT(NAME, name, bit, comes_with) | LAYER_##NAME
_Static_assert((0 LAYERS(OR_BIT)) == (1 << LAYER_COUNT) - 1, "bits must be 0, 1, 2 ..., once each");
_Static_assert(LAYER_COUNT <= 16, "event_header.layer has 16 bits");

uint32_t layer_named(const char *name)
{
    for (const struct layer_row *row = layer_table; row < layer_table + LAYER_COUNT; row++)
        if (row->name && text_equal(name, row->name))
            return row->bit;
    return 0;
}

void layer_list_names(struct buffer *out, const char *last_separator)
{
    uint32_t left = LAYER_ALL;

    for (const struct layer_row *row = layer_table; left; row++) {
        if (!row->name)
            continue;
        if (left != LAYER_ALL)
            buffer_puts(out, left == row->bit ? last_separator : ", ");
        buffer_puts(out, row->name);
        left &= ~row->bit;
    }
}
