/* dcprof.conf, the one INI file that configures every program. A section's keys are listed once, in
 * sections/, as X(type, name, default, description). Nothing here allocates, so the plugin can use
 * it inside slurmstepd.
 *
 *   TEXT  a line of text      INT   a whole number, 0 or more; K, M and G multiply by 1024
 *   BOOL  yes or no           REAL  a number, 0 or more */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/config/sections/collector.h"
#include "lib/config/sections/files.h"
#include "lib/config/sections/findings.h"
#include "lib/config/sections/governor.h"
#include "lib/config/sections/plugin.h"
#include "lib/config/sections/reporter.h"
#include "lib/config/sections/sampling.h"
#include "lib/config/sections/server.h"
#include "lib/config/sections/site.h"
#include "lib/util/error.h"

#define CONFIG_SECTIONS(X)       \
    X(site, SITE_KEYS)           \
    X(plugin, PLUGIN_KEYS)       \
    X(collector, COLLECTOR_KEYS) \
    X(governor, GOVERNOR_KEYS)   \
    X(files, FILES_KEYS)         \
    X(sampling, SAMPLING_KEYS)   \
    X(reporter, REPORTER_KEYS)   \
    X(server, SERVER_KEYS)       \
    X(findings, FINDINGS_KEYS)

enum {
    CONFIG_TEXT_BYTES = 1024
};

#define CONFIG_MEMBER_TEXT(name) char name[CONFIG_TEXT_BYTES];
#define CONFIG_MEMBER_INT(name) int64_t name;
#define CONFIG_MEMBER_REAL(name) double name;
#define CONFIG_MEMBER_BOOL(name) bool name;
#define CONFIG_MEMBER(type, name, initial, description) CONFIG_MEMBER_##type(name)
#define CONFIG_SECTION(section, KEYS) \
    struct section##_config {         \
        KEYS(CONFIG_MEMBER)           \
    } section;

struct config {
    CONFIG_SECTIONS(CONFIG_SECTION)
};

/* Where the file is unless told otherwise. */
extern const char config_default_path[];

void config_set_defaults(struct config *config);
/* The defaults, then the file. An error gives the file, the line and the nearest valid key. */
int config_load(struct config *config, const char *path, struct error *error);
/* For unprivileged commands: $DCPROF_CONF, else the default path, which may be absent. */
int config_load_for_user(struct config *config, struct error *error);
