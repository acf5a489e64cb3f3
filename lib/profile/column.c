#include "lib/profile/column.h"

#include <string.h>

const struct column *column_find(record_type type, const char *name, void **record)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->type != COLUMN_INLINE) {
            if (column->name[0] == name[0] && strcmp(column->name, name) == 0)
                return column;
            continue;
        }
        void *inner = column_value(column, *record);
        const struct column *found = column_find(column->record, name, &inner);
        if (found) {
            *record = inner;
            return found;
        }
    }
    return NULL;
}

int column_choice(const struct column *column, const char *text)
{
    const char *word = column->unit;

    for (int place = 0; text && *word; place++) {
        size_t length = strcspn(word, "|");

        if (strncmp(word, text, length) == 0 && text[length] == '\0')
            return place;
        word += length + (word[length] == '|');
    }
    return -1;
}
