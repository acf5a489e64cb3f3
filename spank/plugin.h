/* What the plugin's files share. Nothing in this folder may abort, or wait without a deadline. */
#pragma once

#include <limits.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stddef.h>

#include "lib/config/config.h"

/* How a request travels from the submitting command to stepd. Slurm passes on names that begin with
 * SLURM_ even under --export=NONE. Users can set them, so stepd checks them again. */
#define ENV_LIST "SLURM_DCPROF_LIST"
#define ENV_RUN "SLURM_DCPROF_RUN"
#define ENV_OWN_ALLOCATION "SLURM_DCPROF_OWN_ALLOCATION"
#define ENV_RESTART_COUNT "SLURM_DCPROF_RESTART_COUNT"
#define ENV_TIME_LIMIT "SLURM_DCPROF_TIME_LIMIT"
#define ENV_MEM_PER_NODE "SLURM_DCPROF_MEM_PER_NODE"
#define ENV_MEM_PER_CPU "SLURM_DCPROF_MEM_PER_CPU"
/* What users set, instead of the flag. */
#define ENV_USER_LIST "DCPROF"

enum {
    LIST_BYTES = 256
};

struct plugin {
    char config_path[PATH_MAX];
    bool has_flag;
    char flag[LIST_BYTES];
    struct config config; /* valid after config_load */
};

extern struct plugin plugin;
/* stepd's own copy of slurm.conf. */
extern slurm_conf_t slurm_conf __attribute__((weak));

/* plugin.c: every context */
void plugin_init(spank_t spank, int argc, char **argv);
/* The path of an installed file, given relative to the plugin's own folder. */
int plugin_find_file(const char *name, char path[PATH_MAX], struct error *error);
/* One line for the user. In stepd it arrives only from the task hooks. */
void plugin_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Whether the nodes upload to the site's own endpoint, which `dcprof report` cannot ask. */
bool plugin_has_own_endpoint(void);
/* The line that says where a job's profile is. `remark` follows the word "profile". */
void plugin_print_location(const char *job, const char *remark);
/* A random ID, which keeps apart runs that have the same job and step ID. */
void plugin_make_run_id(char *run, size_t size);

/* submit.c: sbatch, salloc and srun. Returns the LIST that was asked for, or NULL. */
const char *submit_export_request(void);
/* As sbatch or salloc exits. */
void submit_finish(void);

/* srun.c */
void srun_prepare(void);
void srun_launch(spank_t spank);
void srun_finish(void);

/* stepd.c */
void stepd_prepare(spank_t spank);
void stepd_task_begin(spank_t spank);
void stepd_task_end(spank_t spank);
void stepd_finish(spank_t spank);
