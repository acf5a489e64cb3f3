#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "lib/profile/json.h"

static int run(int argc, char **argv)
{
    struct buffer schema = {0};

    if (argc > 1)
        return usage_error("schema takes no argument, but got '%s'", argv[1]);
    profile_write_schema(&schema);
    fputs(schema.data, stdout);
    buffer_free(&schema);
    return EXIT_SUCCESS;
}

const struct command schema_command = {
    .name = "schema",
    .summary = "print the JSON Schema of a profile, with each field's definition",
    .help = "usage: dcprof schema\n\n"
            "Prints the JSON Schema of what `dcprof report --json` writes.\n\n"
            "example:\n  dcprof schema | jq '.properties.files.items.properties.reread_bytes'\n",
    .run = run,
};
