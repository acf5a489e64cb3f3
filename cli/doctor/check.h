/* One thing that `dcprof doctor` looks at. A new check is a function and a row in its file's table.
 */
#pragma once

#include "lib/config/config.h"

/* What the checks share. */
struct installation {
    const char *config_path;
    struct config config;
    char *node_folder; /* holds the plugin, the image and the daemons */
};

enum verdict {
    VERDICT_OK,
    VERDICT_SKIPPED,
    VERDICT_WARNING,
    VERDICT_FAILED,
};

struct diagnosis {
    struct error seen;
    struct error fix; /* for a warning or a failure */
};

struct check {
    const char *name;
    enum verdict (*run)(const struct installation *here, struct diagnosis *diagnosis);
};

/* Each ends with a NULL name. */
extern const struct check site_checks[], plugin_checks[], compute_checks[], reporter_checks[],
    server_checks[];

/* These say what was seen, and `advise` what to do about it; each returns its verdict. */
#define CONCLUDE(verdict, diagnosis, ...) (error_set(&(diagnosis)->seen, __VA_ARGS__), verdict)
#define passed(diagnosis, ...) CONCLUDE(VERDICT_OK, diagnosis, __VA_ARGS__)
#define skipped(diagnosis, ...) CONCLUDE(VERDICT_SKIPPED, diagnosis, __VA_ARGS__)
#define advise(verdict, diagnosis, ...) (error_set(&(diagnosis)->fix, __VA_ARGS__), verdict)
