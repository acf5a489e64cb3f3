/* The hooks that Slurm calls, each handed to the file for its context. Only a misspelt request at
 * submission ever stops a job: whatever else fails, the job runs. */
#pragma GCC visibility push(default)
#include <slurm/slurm.h>
#include <slurm/spank.h>

SPANK_PLUGIN(dcprof, 1)
#pragma GCC visibility pop

#include "spank/plugin.h"

#define HOOK(name)                                                          \
    int slurm_spank_##name(spank_t spank, __attribute__((unused)) int argc, \
                           __attribute__((unused)) char **argv)

HOOK(init)
{
    plugin_init(spank, argc, argv);
    return ESPANK_SUCCESS;
}

HOOK(init_post_opt)
{
    if (spank_context() == S_CTX_REMOTE)
        stepd_prepare(spank);
    else if (spank_context() == S_CTX_LOCAL)
        srun_prepare();
    else if (spank_context() == S_CTX_ALLOCATOR)
        submit_export_request();
    return ESPANK_SUCCESS;
}

HOOK(local_user_init)
{
    srun_launch(spank);
    return ESPANK_SUCCESS;
}

HOOK(task_post_fork)
{
    stepd_task_begin(spank);
    return ESPANK_SUCCESS;
}

HOOK(task_exit)
{
    stepd_task_end(spank);
    return ESPANK_SUCCESS;
}

HOOK(exit)
{
    if (spank_remote(spank) == 1)
        stepd_finish(spank);
    else if (spank_context() == S_CTX_LOCAL)
        srun_finish();
    else if (spank_context() == S_CTX_ALLOCATOR)
        submit_finish();
    return ESPANK_SUCCESS;
}
