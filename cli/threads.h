/* --threads, for the commands that read packets. */
#pragma once

/* The CPUs that this process may use, up to the few that one reader can keep busy. */
int threads_default(void);
/* Returns an exit status, and has said what was wrong. */
int threads_option(const char *text, int *threads);
