/* Bars and timelines. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

/* A bar for each part of the job's time that is at least `least` of it, the largest first. */
void chart_time(const struct profile *profile, double least, const char *label, int indent,
                struct terminal *terminal);
/* CPU, memory, network and file I/O over the run, a line each. */
void chart_timeline(const struct profile *profile, struct terminal *terminal);
