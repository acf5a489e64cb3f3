/* Prints every key of dcprof.conf, with its default and its description, for the manual page. */
#include <stdio.h>

#include "lib/config/config.h"

#define PRINT_KEY(type, name, initial, description) \
    printf(".TP\n.BR %s \" = %s\"\n\\&%s\n", #name, initial, description);
#define PRINT_SECTION(section, KEYS) \
    printf(".SS [%s]\n", #section);  \
    KEYS(PRINT_KEY)

int main(void)
{
    CONFIG_SECTIONS(PRINT_SECTION)
    return 0;
}
