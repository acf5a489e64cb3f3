/* `dcprof login` and `dcprof share`, which differ only in whether a link is to one job. */
#pragma once

#include <stdbool.h>

int links_run(int argc, char **argv, bool takes_job);
