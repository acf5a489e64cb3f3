#include "lib/util/spelling.h"

#include <string.h>
#include <sys/param.h>

size_t spelling_distance(const char *typed, const char *known)
{
    size_t costs[64];
    size_t length = strnlen(known, 63);

    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *typed; typed++) {
        size_t diagonal = costs[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + (*typed != known[i - 1]);

            diagonal = costs[i];
            costs[i] = MIN(replace, MIN(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}
