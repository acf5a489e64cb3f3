#include "cli/client/links.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return links_run(argc, argv, false);
}

const struct command login_command = {
    .name = "login",
    .summary = "print a link that opens your jobs in a browser",
    .help =
        "usage: dcprof login [--expires LENGTH | --list | --revoke[=LINK]]\n\n"
        "The link stands for you, for reading: to show one job to somebody, use dcprof share.\n\n"
        "  --expires LENGTH   such as 30m or 8h; 12h by default\n"
        "  --list             your links that are in force\n"
        "  --revoke[=LINK]    end all your logins, or the link with that number\n\n"
        "example:\n  dcprof login --expires 1h\n",
    .run = run,
};
