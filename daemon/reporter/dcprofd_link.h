/* Takes in what dcprofd sends (lib/wire/reporter_link.h): the collector's parts, and news of it. */
#pragma once

#include "daemon/reporter/reporter.h"

/* The loop ends when dcprofd has gone. */
int dcprofd_link_open(struct reporter *reporter, struct error *error);
