#include "spank/job_facts.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/util/cpu_list.h"
#include "lib/util/parse.h"
#include "spank/controller.h"
#include "spank/plugin.h"

#define RUN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

int job_facts_read_ids(spank_t spank, struct run_key *key)
{
    uint32_t step;

    if (spank_get_item(spank, S_JOB_ID, &key->job_id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &key->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step == SLURM_EXTERN_CONT)
        return -1;
    if (step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP)
        snprintf(key->step, sizeof key->step, step == SLURM_BATCH_SCRIPT ? "batch" : "interactive");
    else
        snprintf(key->step, sizeof key->step, "%" PRIu32, step);
    return 0;
}

bool job_facts_is_batch(const struct run_key *key)
{
    return strcmp(key->step, "batch") == 0;
}

bool job_facts_is_script(const struct run_key *key)
{
    return job_facts_is_batch(key) || strcmp(key->step, "interactive") == 0;
}

bool job_facts_getenv(spank_t spank, const char *name, char *value, size_t size)
{
    value[0] = '\0';
    if (spank_remote(spank) == 1)
        spank_getenv(spank, name, value, (int)size);
    else
        snprintf(value, size, "%s", getenv(name) ?: "");
    value[size - 1] = '\0';
    return value[0] != '\0';
}

static int64_t env_number(spank_t spank, const char *name)
{
    char text[32];
    int64_t number;

    job_facts_getenv(spank, name, text, sizeof text);
    return parse_int(text, 0, UINT32_MAX, &number) ? number : -1;
}

static int64_t item_number(spank_t spank, spank_item_t item)
{
    uint32_t number;

    return spank_get_item(spank, item, &number) == ESPANK_SUCCESS && number < NO_VAL
               ? (int64_t)number
               : -1;
}

static long count_node_cores(void)
{
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "re");
    char list[256];
    long threads = file && fgets(list, sizeof list, file) ? cpu_list_count(list) : 1;

    if (file)
        fclose(file);
    return sysconf(_SC_NPROCESSORS_ONLN) / (threads > 0 ? threads : 1);
}

bool job_facts_has_whole_node(spank_t spank)
{
    char *cores = NULL;

    return spank_get_item(spank, S_JOB_ALLOC_CORES, &cores) == ESPANK_SUCCESS && cores &&
           cpu_list_count(cores) >= count_node_cores();
}

/* The server lists jobs by this name, so the job's environment is only the last resort. */
static void describe_user(spank_t spank, struct step_begin *step)
{
    struct passwd user, *found = NULL;
    char strings[4096];

    getpwuid_r(step->key.uid, &user, strings, sizeof strings, &found);
    if (found)
        snprintf(step->user, sizeof step->user, "%s", user.pw_name);
    else
        job_facts_getenv(spank, "SLURM_JOB_USER", step->user, sizeof step->user);
}

static void describe_names(spank_t spank, struct step_begin *step)
{
    const char *node = getenv("SLURMD_NODENAME");

    if (node)
        snprintf(step->node, sizeof step->node, "%s", node);
    else
        gethostname(step->node, sizeof step->node - 1);
    if (&slurm_conf && slurm_conf.cluster_name)
        snprintf(step->key.cluster, sizeof step->key.cluster, "%s", slurm_conf.cluster_name);
    else
        job_facts_getenv(spank, "SLURM_CLUSTER_NAME", step->key.cluster, sizeof step->key.cluster);
    describe_user(spank, step);
    job_facts_getenv(spank, "SLURM_JOB_NAME", step->name, sizeof step->name);
    job_facts_getenv(spank, "SLURM_JOB_PARTITION", step->partition, sizeof step->partition);
    job_facts_getenv(spank, "SLURM_JOB_ACCOUNT", step->account, sizeof step->account);
}

/* Without a run ID from srun, use the restart count, on which the step's nodes also agree. */
static void describe_run(spank_t spank, struct step_begin *step)
{
    char *run = step->key.run;
    int64_t restarts = env_number(spank, job_facts_is_batch(&step->key) ? ENV_RESTART_COUNT
                                                                        : "SLURM_RESTART_COUNT");

    step->restart_count = restarts < 0 ? 0 : restarts;
    if (job_facts_is_batch(&step->key))
        plugin_make_run_id(run, sizeof step->key.run);
    else if (!job_facts_getenv(spank, ENV_RUN, run, sizeof step->key.run) ||
             run[strspn(run, RUN_CHARACTERS)] != '\0')
        snprintf(run, sizeof step->key.run, "restart-%" PRId64, step->restart_count);
}

static int64_t het_component_id(spank_t spank, int offset)
{
    char name[64];

    snprintf(name, sizeof name, "SLURM_JOB_ID_HET_GROUP_%d", offset);
    int64_t id = env_number(spank, name);
    snprintf(name, sizeof name, "SLURM_JOB_ID_PACK_GROUP_%d", offset);
    return id >= 0 ? id : env_number(spank, name);
}

struct het_place job_facts_find_het_place(spank_t spank, uint32_t job_id)
{
    int64_t size = MIN(env_number(spank, "SLURM_HET_SIZE"), MAX_HET_COMPONENTS);

    for (int offset = 0; offset < size; offset++)
        if (het_component_id(spank, offset) == job_id)
            return (struct het_place){het_component_id(spank, 0), offset, size};
    return (struct het_place){-1, -1, -1};
}

static void describe_array_and_het_job(spank_t spank, struct step_begin *step)
{
    struct het_place place = job_facts_find_het_place(spank, step->key.job_id);

    step->array_task_id = item_number(spank, S_JOB_ARRAY_TASK_ID);
    step->array_job_id = step->array_task_id < 0 ? -1 : item_number(spank, S_JOB_ARRAY_ID);
    step->het_job_id = place.leader_id;
    step->het_offset = place.offset;
    step->het_size = place.size;
}

/* Slurm counts the nodes and tasks of one component, and the environment those of all. The
 * components of a heterogeneous job have job IDs of their own, so each is a run, whose nodes no
 * list names. Those of a heterogeneous step in an ordinary job are one run together. */
static void describe_layout(spank_t spank, struct step_begin *step)
{
    int64_t all_nodes = env_number(spank, "SLURM_STEP_NUM_NODES");

    step->allocated_nodes = -1;
    step->own_allocation =
        strcmp(step->key.step, "0") == 0 && env_number(spank, ENV_OWN_ALLOCATION) == 1;
    if (job_facts_is_batch(&step->key)) {
        step->node_count = step->task_count = 1;
        if (step->het_job_id < 0)
            step->allocated_nodes = env_number(spank, "SLURM_JOB_NUM_NODES");
        snprintf(step->node_list, sizeof step->node_list, "%s", step->node);
        return;
    }
    step->node_count = item_number(spank, S_JOB_NNODES);
    step->task_count = item_number(spank, S_JOB_TOTAL_TASK_COUNT);
    if (step->het_job_id < 0 && all_nodes > step->node_count) {
        step->node_count = all_nodes;
        step->task_count = env_number(spank, "SLURM_STEP_NUM_TASKS");
    }
    if (all_nodes != step->node_count || spank_getenv(spank, "SLURM_STEP_NODELIST", step->node_list,
                                                      sizeof step->node_list) != ESPANK_SUCCESS)
        step->node_list[0] = '\0';
}

static void export_number(spank_t spank, const char *name, int64_t number)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRId64, number);
    if (spank_remote(spank) == 1)
        spank_setenv(spank, name, text, true);
    else
        setenv(name, text, true);
}

void job_facts_export_limits(spank_t spank, uint32_t job_id)
{
    struct job_limits limits = controller_ask_limits(job_id);

    export_number(spank, ENV_RESTART_COUNT, limits.restart_count);
    export_number(spank, ENV_TIME_LIMIT, limits.seconds);
    export_number(spank, ENV_MEM_PER_NODE, limits.megabytes_per_node);
    export_number(spank, ENV_MEM_PER_CPU, limits.megabytes_per_cpu);
}

static struct job_limits find_limits(spank_t spank)
{
    static const int64_t unlimited_s = 365 * 24 * 3600; /* the end that Slurm gives such a job */
    int64_t start = env_number(spank, "SLURM_JOB_START_TIME");
    int64_t end = env_number(spank, "SLURM_JOB_END_TIME");
    struct job_limits limits = {.seconds = env_number(spank, ENV_TIME_LIMIT),
                                .megabytes_per_node = env_number(spank, ENV_MEM_PER_NODE),
                                .megabytes_per_cpu = env_number(spank, ENV_MEM_PER_CPU)};

    if (start > 0 && end > start && end - start < unlimited_s)
        limits.seconds = end - start;
    return limits;
}

/* Slurm rounds a request up to whole cores, and then counts each of their threads as a CPU. */
static void describe_cpus(spank_t spank, struct step_begin *step)
{
    uint16_t cpus = 0;
    char *core_list = NULL;

    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &core_list);
    long cores = core_list ? MIN(cpu_list_count(core_list), cpus) : 0;
    /* Slurm gives a batch script all the job's CPUs on the node as those of its one task. */
    int64_t per_task = job_facts_is_script(&step->key)
                           ? MAX(env_number(spank, "SLURM_CPUS_PER_TASK"), 1)
                           : item_number(spank, S_STEP_CPUS_PER_TASK);

    step->node_cpus = cpus > 0 ? cpus : -1;
    step->node_cores = cores > 0 ? cores : -1;
    step->cpus_per_task = per_task > 0 ? per_task : -1;
}

static void describe_resources(spank_t spank, struct step_begin *step)
{
    struct job_limits limits = find_limits(spank);
    uint64_t given = 0;

    describe_cpus(spank, step);
    spank_get_item(spank, S_STEP_ALLOC_MEM, &given);
    bool is_per_cpu = limits.megabytes_per_cpu > 0;
    int64_t asked =
        is_per_cpu ? limits.megabytes_per_cpu * step->node_cpus : limits.megabytes_per_node;
    int64_t megabytes = given > 0 && given < UINT32_MAX ? (int64_t)given : asked;

    step->memory_per_cpu = is_per_cpu ? 1 : limits.megabytes_per_node > 0 ? 0 : -1;
    step->node_memory_bytes = megabytes > 0 && megabytes < UINT32_MAX ? megabytes << 20 : -1;
    step->node_gpus = env_number(spank, "SLURM_GPUS_ON_NODE");
    step->time_limit_s = limits.seconds;
}

void job_facts_describe(spank_t spank, struct step_begin *step)
{
    step->gid = item_number(spank, S_JOB_GID);
    describe_names(spank, step);
    describe_run(spank, step);
    describe_array_and_het_job(spank, step);
    describe_layout(spank, step);
    describe_resources(spank, step);
}
