/* [plugin]: how the SPANK plugin starts dcprofd, and who may profile. */
#pragma once

#define PLUGIN_KEYS(X)                                                                    \
    X(TEXT, runtime, "apptainer", "apptainer, singularity, the path of either, or none.") \
    X(TEXT, image, "/usr/local/lib/dcprof/dcprof.sif", "The image that holds dcprofd.")   \
    X(BOOL, enabled, "yes", "With no, the flag is accepted and nothing is profiled.")
