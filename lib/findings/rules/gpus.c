/* GPUs, whose use is not measured. */
#include "lib/findings/rules.h"

void check_gpu_not_measured(struct analysis *analysis, struct suspicion *suspicion)
{
    if (!analysis_uses_gpus(analysis))
        return;
    suspicion->evidence.count = analysis->profile->job.gpus;
    buffer_puts(&suspicion->message, "This job has GPUs, and dcprof does not measure their use.");
    buffer_puts(&suspicion->advice, "Check them with nvidia-smi, rocm-smi or Nsight Systems.");
}
