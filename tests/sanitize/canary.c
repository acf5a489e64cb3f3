/* canary heap|integer|leak: commits that fault, to show that a sanitized build reports it. */
#include <limits.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"

/* NOLINTBEGIN */
int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "heap") == 0)
        buffer_set_length(&(struct buffer){.data = xcalloc(1, 1), .capacity = 8}, 1);
    if (strcmp(argv[1], "integer") == 0)
        return INT_MAX - 1 + argc;
    for (int i = 0; i < 100; i++)
        xcalloc(1, 100);
    return 0;
}
/* NOLINTEND */
