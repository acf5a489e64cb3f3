/* GPUs, whose use is not measured. */
#include "lib/findings/rules.h"

void check_gpu_not_measured(struct analysis *analysis, struct finding_draft *draft)
{
    if (!analysis_uses_gpus(analysis))
        return;
    draft->evidence.count = analysis->profile->job.gpus;
    buffer_puts(&draft->message, "This job has GPUs, and dcprof does not measure their use.");
    buffer_puts(&draft->advice, "Check them with nvidia-smi, rocm-smi or Nsight Systems.");
}
