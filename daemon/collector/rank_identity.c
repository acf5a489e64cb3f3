/* Each kind of launcher gives its ranks certain environment variables, here called a scheme. Since
 * children inherit them, it is not enough that they are set: a program is a new rank only if those
 * of one scheme differ from its parent's. A rank's children thus stay in that rank, and values left
 * over from an outer launcher are ignored. */
#include "daemon/collector/rank_identity.h"

#include <fnmatch.h>
#include <stdio.h>

#include "lib/util/parse.h"

_Static_assert((int)RANK_VARIABLES <= (int)MAX_VARIABLES, "an exec event has room for them all");

const char *const rank_variable_names[RANK_VARIABLES] = {
    [VARIABLE_NONE] = "=", /* matches no variable */
    [VARIABLE_SLURM_TASK] = "SLURM_PROCID",
    [VARIABLE_OMPI_RANK] = "OMPI_COMM_WORLD_RANK",
    [VARIABLE_OMPI_SIZE] = "OMPI_COMM_WORLD_SIZE",
    [VARIABLE_OMPI_JOB_KEY] = "OMPI_MCA_orte_precondition_transports",
    [VARIABLE_PMIX_RANK] = "PMIX_RANK",
    [VARIABLE_PMIX_NAMESPACE] = "PMIX_NAMESPACE",
    [VARIABLE_PMI_RANK] = "PMI_RANK",
    [VARIABLE_PMI_SIZE] = "PMI_SIZE",
    [VARIABLE_INTEL_MPI_JOB] = "I_MPI_HYDRA_UUID",
    /* An option of Hydra's proxies. It is all that those of one mpiexec have in common. */
    [VARIABLE_HYDRA_PORT] = "--control-port",
    [VARIABLE_RANK] = "RANK",
    [VARIABLE_WORLD_SIZE] = "WORLD_SIZE",
    [VARIABLE_TORCH_RUN] = "TORCHELASTIC_RUN_ID",
    [VARIABLE_TORCH_PORT] = "MASTER_PORT",
    [VARIABLE_PYTHON_MODULE] = "-m",
    [VARIABLE_OPENMP_THREADS] = "OMP_NUM_THREADS",
};

/* The most specific comes first. */
static const struct scheme {
    const char *launch_prefix;
    enum rank_variable rank, size;
    enum rank_variable launch, launch_detail; /* the same on all nodes of one launch */
} schemes[RANK_SCHEMES] = {
    {"mpirun", VARIABLE_OMPI_RANK, VARIABLE_OMPI_SIZE, VARIABLE_PMIX_NAMESPACE,
     VARIABLE_OMPI_JOB_KEY},
    {"pmix", VARIABLE_PMIX_RANK, VARIABLE_PMI_SIZE, VARIABLE_PMIX_NAMESPACE, VARIABLE_NONE},
    {"mpiexec", VARIABLE_PMI_RANK, VARIABLE_PMI_SIZE, VARIABLE_INTEL_MPI_JOB, VARIABLE_NONE},
    {"torchrun", VARIABLE_RANK, VARIABLE_WORLD_SIZE, VARIABLE_TORCH_RUN, VARIABLE_TORCH_PORT},
};

static const char *const launchers[] = {
    "mpirun",  "mpirun.*", "mpirun_rsh",  "mpiexec",        "mpiexec.*", "mpispawn", "orterun",
    "prterun", "srun",     "hydra_pmi_*", "hydra_bstrap_*", "torchrun",  NULL,
};
static const char *const daemons[] = {"orted", "prte", "prted", NULL};

static bool is_among(const char *comm, const char *const patterns[])
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, comm, 0) == 0)
            return true;
    return false;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    return (a ^ a >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + b;
}

static int64_t number_in(const struct variable *variable)
{
    int64_t number;

    return memchr(variable->head, '\0', sizeof variable->head) &&
                   parse_int(variable->head, 0, INT32_MAX, &number)
               ? number
               : NONE;
}

static uint64_t launch_digest(const struct scheme *scheme, const struct variable variables[])
{
    uint64_t launch = variables[scheme->launch].digest;

    return launch ? mix(launch, variables[scheme->launch_detail].digest) : 0;
}

/* Returns the first scheme that names a rank and has changed, if any. */
static const struct scheme *update_lineage(struct lineage *lineage,
                                           const struct variable variables[])
{
    const struct scheme *changed = NULL;

    for (size_t i = 0; i < RANK_SCHEMES; i++) {
        const struct variable *rank = &variables[schemes[i].rank];
        uint64_t digest = mix(rank->digest, launch_digest(&schemes[i], variables));

        if (!known(number_in(rank)))
            continue;
        /* A task's first values come from Slurm, or from the shell that submitted the job. */
        if (!changed && lineage->known && digest != lineage->schemes[i])
            changed = &schemes[i];
        lineage->schemes[i] = digest;
    }
    lineage->known = true;
    return changed;
}

static enum role role_of(const struct process *process, const struct variable variables[],
                         bool names_rank)
{
    const struct variable *module = &variables[VARIABLE_PYTHON_MODULE];

    if (is_among(process->comm, launchers) ||
        strncmp(module->head, "torch.distributed.run", sizeof module->head) == 0)
        return ROLE_LAUNCHER;
    if (is_among(process->comm, daemons))
        return ROLE_DAEMON;
    /* A launcher that is a shell script keeps its role when it execs the interpreter. */
    return process->exec_us && !names_rank ? process->lineage.role : ROLE_WORK;
}

enum rank_verdict rank_identify(struct process *process, const struct variable variables[],
                                struct rank_identity *identity)
{
    struct lineage *lineage = &process->lineage;
    bool is_first_program = !lineage->known;
    const struct scheme *scheme = update_lineage(lineage, variables);

    lineage->has_thread_variable = variables[VARIABLE_OPENMP_THREADS].digest != 0;
    lineage->role = role_of(process, variables, scheme != NULL);
    if (lineage->role != ROLE_WORK) {
        uint64_t shared = variables[VARIABLE_HYDRA_PORT].digest;

        lineage->launcher = shared ? shared : process->id;
        return RANK_LAUNCHER;
    }
    /* The plugin's task IDs start again in each component of a heterogeneous step. */
    if (is_first_program && process->rank && known(number_in(&variables[VARIABLE_SLURM_TASK]))) {
        *identity = (struct rank_identity){.key.number = number_in(&variables[VARIABLE_SLURM_TASK]),
                                           .launch_size = NONE};
        return RANK_NEW;
    }
    if (!scheme)
        return RANK_INHERITED;

    uint64_t launch = launch_digest(scheme, variables);
    if (!launch && !process->rank)
        launch = lineage->launcher;
    *identity = (struct rank_identity){
        .key.number = number_in(&variables[scheme->rank]),
        .launch_size = number_in(&variables[scheme->size]),
        .is_numbered = true,
    };
    if (launch)
        snprintf(identity->key.launch, sizeof identity->key.launch, "%s-%08x",
                 scheme->launch_prefix, (unsigned)(mix(launch, 0) >> 32));
    return RANK_NEW;
}
