#include "lib/profile/words.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

/* Where the word is, or where it belongs. */
static size_t position_of(const struct words *words, const char *word)
{
    size_t low = 0;

    for (size_t high = words->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (text_compare(words->items[middle], word) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool words_contain(const struct words *words, const char *word)
{
    size_t at = position_of(words, word);

    return at < words->count && text_equal(words->items[at], word);
}

void words_add(struct words *words, const char *word)
{
    if (words_contain(words, word))
        return;

    size_t at = position_of(words, word);
    words->items = xreallocarray(words->items, words->count + 1, sizeof *words->items);
    memmove(&words->items[at + 1], &words->items[at], (words->count - at) * sizeof *words->items);
    words->items[at] = xstrdup(word);
    if (++words->count > WORDS_MAX)
        free(words->items[--words->count]);
}

void words_merge(struct words *into, const struct words *from)
{
    for (size_t i = 0; i < from->count; i++)
        words_add(into, from->items[i]);
}

void words_clear(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){0};
}
