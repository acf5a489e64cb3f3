/* A profile by the name that a user gives it: a job on the server, or a file. */
#pragma once

#include "cli/client/fetch.h"

/* A name that parses as a job ID means a job, so write ./123 for a file called 123; `-` is standard
 * input. A file holds a profile or a batch of parts, gzipped or not. An error is one line. */
struct profile *load_profile(const char *job_or_file, struct error *error);
struct profile *load_profile_with(const char *job_or_file, const struct load_options *options,
                                  struct error *error);
bool load_names_job(const char *job_or_file);
