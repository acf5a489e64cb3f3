/* A sorted set of strings. `{0}` is empty. Past WORDS_MAX, the ones that sort last are dropped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    WORDS_MAX = 16384
};

struct words {
    char **items;
    size_t count;
};

void words_add(struct words *words, const char *word);
bool words_contain(const struct words *words, const char *word);
void words_merge(struct words *into, const struct words *from);
void words_clear(struct words *words);
