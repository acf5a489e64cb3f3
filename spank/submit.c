/* sbatch, salloc and srun: checks what the user asked for, and exports it to the job. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spank/marker.h"
#include "spank/plugin.h"
#include "spank/request.h"

/* Slurm repeats an allocation's flag to each srun within it. There, DCPROF= set for one command is
 * the more recent choice; otherwise a flag beats the environment. */
static const char *choose_list(const char **source)
{
    const char *inherited = getenv(ENV_LIST), *variable = getenv(ENV_USER_LIST);
    bool flag_is_inherited = plugin.has_flag && inherited && strcmp(inherited, plugin.flag) == 0;

    if (variable && *variable && (!plugin.has_flag || flag_is_inherited)) {
        *source = ENV_USER_LIST;
        return variable;
    }
    *source = plugin.has_flag ? "--dcprof" : ENV_LIST;
    return plugin.has_flag ? plugin.flag : inherited;
}

const char *submit_export_request(void)
{
    const char *source, *list = choose_list(&source);
    struct profile_request request;
    struct error error;

    /* A job that is submitted from another must not take that one's limits for its own. */
    if (spank_context() == S_CTX_ALLOCATOR) {
        unsetenv(ENV_TIME_LIMIT);
        unsetenv(ENV_MEM_PER_NODE);
        unsetenv(ENV_MEM_PER_CPU);
    }
    if (!list)
        return NULL;
    if (request_parse(list, &request, &error) < 0) {
        plugin_print("%s: %s", source, error.text);
        /* Slurm would ignore an error from an optional plugin, and submit the job. */
        exit(EXIT_FAILURE);
    }
    if (list == plugin.flag && getenv(ENV_USER_LIST))
        setenv(ENV_USER_LIST, list, true);
    setenv(ENV_LIST, list, true);
    return getenv(ENV_LIST);
}

/* salloc has put its own job's ID in the environment. For sbatch, it would be an enclosing job's.
 */
void submit_finish(void)
{
    const char *job_id = getenv("SLURM_JOB_ID");

    if (job_id && strcmp(program_invocation_short_name, "salloc") == 0)
        marker_clear(getuid(), (uint32_t)strtoul(job_id, NULL, 10));
}
