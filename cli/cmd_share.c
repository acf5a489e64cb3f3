#include "cli/client/links.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return links_run(argc, argv, true);
}

const struct command share_command = {
    .name = "share",
    .summary = "print an expiring link to one job, for anyone",
    .help =
        "usage: dcprof share [--expires LENGTH] [--run RUN] [--cluster NAME] JOB\n"
        "       dcprof share --list | --revoke JOB | --revoke=LINK\n\n"
        "The link shows every step of the job, with its file names and peers, and no other job.\n\n"
        "  --expires LENGTH   such as 12h or 30d; 7d by default\n"
        "  --run RUN          an earlier attempt of a requeued job\n"
        "  --cluster NAME     where one server holds several clusters\n"
        "  --list             your links that are in force\n"
        "  --revoke[=LINK]    end every link to JOB, or the link with that number\n\n"
        "examples:\n  dcprof share --expires 2d 4127\n  dcprof share --revoke 4127\n",
    .run = run,
};
