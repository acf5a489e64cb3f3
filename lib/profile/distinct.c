#include "lib/profile/distinct.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"

enum {
    DIGITS = 7, /* hexadecimal, of each digest */
    SAMPLE_LENGTH = 128 * DIGITS,
};

/* Three standard errors. */
#define TOLERANCE 0.27

static bool is_well_formed(const char *sample)
{
    size_t length = strlen(sample);

    return length > 0 && length <= SAMPLE_LENGTH && length % DIGITS == 0 &&
           strspn(sample, "0123456789abcdef") == length;
}

static void unite(const char *a, const char *b, char both[SAMPLE_LENGTH + 1])
{
    size_t length = 0;

    for (; length < SAMPLE_LENGTH && (*a || *b); length += DIGITS) {
        int order = !*a ? 1 : !*b ? -1 : memcmp(a, b, DIGITS);

        memcpy(both + length, order <= 0 ? a : b, DIGITS);
        a += order <= 0 ? DIGITS : 0;
        b += order >= 0 ? DIGITS : 0;
    }
    both[length] = '\0';
}

void distinct_merge(const char **into, const char *from)
{
    char both[SAMPLE_LENGTH + 1] = "";

    if (!from)
        return;
    if (*into && is_well_formed(*into) && is_well_formed(from))
        unite(*into, from, both);
    text_set(into, *into ? both : from);
}

void distinct_add(const char **sample, uint64_t digest)
{
    char one[DIGITS + 1];

    snprintf(one, sizeof one, "%0*x", DIGITS, (unsigned)(digest >> (64 - 4 * DIGITS)));
    if (!*sample || strlen(*sample) < SAMPLE_LENGTH ||
        strcmp(one, *sample + SAMPLE_LENGTH - DIGITS) < 0)
        distinct_merge(sample, one);
}

int64_t distinct_count(const char *sample, int64_t least, int64_t most)
{
    if (!sample || !is_well_formed(sample))
        return most;

    size_t digests = strlen(sample) / DIGITS;
    if (digests * DIGITS < SAMPLE_LENGTH)
        return llround(fmin(fmax((double)digests, (double)least), 0x1p62));

    /* Digests are spread evenly, so the highest kept tells what share of them the sample holds. */
    double share =
        ldexp((double)strtol(sample + SAMPLE_LENGTH - DIGITS, NULL, 16) + 1, -4 * DIGITS);
    double estimate = (double)(digests - 1) / share;
    double above_least = estimate - (double)least, below_most = (double)most - estimate;

    if (fmin(above_least, below_most) > TOLERANCE * estimate)
        return llround(estimate);
    return above_least < below_most ? least : most;
}
