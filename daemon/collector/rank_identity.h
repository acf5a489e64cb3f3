/* Which rank of which launch a new program is, going by its name and its environment. */
#pragma once

#include "bpf/process/process.h"
#include "daemon/collector/step.h"

enum rank_variable {
    VARIABLE_NONE,
    VARIABLE_SLURM_TASK,
    VARIABLE_OMPI_RANK,
    VARIABLE_OMPI_SIZE,
    VARIABLE_OMPI_JOB_KEY,
    VARIABLE_PMIX_RANK,
    VARIABLE_PMIX_NAMESPACE,
    VARIABLE_PMI_RANK,
    VARIABLE_PMI_SIZE,
    VARIABLE_INTEL_MPI_JOB,
    VARIABLE_HYDRA_PORT,
    VARIABLE_RANK,
    VARIABLE_WORLD_SIZE,
    VARIABLE_TORCH_RUN,
    VARIABLE_TORCH_PORT,
    VARIABLE_PYTHON_MODULE,
    VARIABLE_OPENMP_THREADS,
    RANK_VARIABLES,
};

extern const char *const rank_variable_names[RANK_VARIABLES];

enum rank_verdict {
    RANK_INHERITED, /* it stays in the rank that it was in, if any */
    RANK_LAUNCHER,  /* it starts ranks, and is none */
    RANK_NEW,
};

struct rank_identity {
    struct rank_key key; /* the launch is empty if nothing names one */
    int64_t launch_size; /* NONE if unknown */
    bool is_numbered;    /* by a launcher's variables, and not only by Slurm's */
};

/* Updates the process's lineage, and for RANK_NEW fills `identity`. */
enum rank_verdict rank_identify(struct process *process, const struct variable variables[],
                                struct rank_identity *identity);
