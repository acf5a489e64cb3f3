/* slurmstepd: registers the step and its tasks with this node's collector.
 *
 * When that fails, the user is to get one line, however many nodes failed. If srun waits for a
 * summary, the reason travels to it through the server. Otherwise the step's first node prints it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/clock.h"
#include "lib/util/trust.h"
#include "spank/child.h"
#include "spank/controller.h"
#include "spank/job_facts.h"
#include "spank/marker.h"
#include "spank/node_daemon.h"
#include "spank/plugin.h"
#include "spank/policy.h"

#define HEADER(message_type)                                     \
    {                                                            \
        .version = STEP_PROTOCOL_VERSION, .type = (message_type) \
    }

#define SIGNAL_QUERY_TIMEOUT_S 0.1

enum {
    /* More than one, since a node's tasks may have ended early, or the node may be what failed. */
    NODES_THAT_ASK = 4
};

enum stepd_status {
    UNWANTED,
    REFUSED, /* by the site's settings, which srun reads too */
    FAILED,
    PROFILING,
};

static struct {
    enum stepd_status status;
    struct error reason;
    struct profile_request request;
    bool is_requested; /* by the user, rather than by the site's default */
    bool is_exact_refused;
    bool has_tasks, has_failed_task;
    int connection;
    int64_t deadline_us; /* for all that delays the tasks */
    struct step_notice notice;
} stepd = {.connection = -1};

static struct step_begin *const step = &stepd.notice.step;

static bool find_list(spank_t spank, char list[LIST_BYTES])
{
    if (job_facts_getenv(spank, ENV_LIST, list, LIST_BYTES))
        return true;
    if (plugin.has_flag)
        return snprintf(list, LIST_BYTES, "%s", plugin.flag) > 0;
    return job_facts_getenv(spank, ENV_USER_LIST, list, LIST_BYTES);
}

static int apply_policy(spank_t spank, const char *partition)
{
    static gid_t groups[NGROUPS_MAX + 1];
    gid_t *more = NULL;
    int more_count = 0;

    spank_get_item(spank, S_JOB_GID, &groups[0]);
    spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &more, &more_count);
    struct policy_subject subject = {
        .uid = step->key.uid,
        .groups = groups,
        .group_count = 1,
        .partition = partition,
        .has_whole_node = stepd.request.exact && job_facts_has_whole_node(spank),
    };
    for (int i = 0; more && i < more_count && i < NGROUPS_MAX; i++)
        groups[subject.group_count++] = more[i];

    bool wants_exact = stepd.request.exact;
    int status = policy_apply(&plugin.config.plugin, &subject, &stepd.request, &stepd.reason);
    stepd.is_exact_refused = wants_exact && !stepd.request.exact;
    return status;
}

static enum stepd_status decide(spank_t spank)
{
    struct error *reason = &stepd.reason;
    char list[LIST_BYTES], partition[sizeof step->partition];

    stepd.is_requested = find_list(spank, list);
    if (stepd.is_requested && request_parse(list, &stepd.request, reason) < 0)
        return REFUSED;
    if (stepd.request.off)
        return UNWANTED;
    if (trust_path(plugin.config_path, 0, reason) < 0 ||
        config_load(&plugin.config, plugin.config_path, reason) < 0)
        return REFUSED;
    job_facts_getenv(spank, "SLURM_JOB_PARTITION", partition, sizeof partition);
    if (!stepd.is_requested &&
        policy_default(&plugin.config.plugin, partition, &stepd.request, reason) < 0)
        return REFUSED;
    if (stepd.request.off)
        return UNWANTED;
    return apply_policy(spank, partition) < 0 ? REFUSED : PROFILING;
}

/* Connects this early because stepd has yet to take on anything of the user's, and because later
 * hooks may run in a clone, whose new descriptors are lost. */
void stepd_prepare(spank_t spank)
{
    if (job_facts_read_ids(spank, &step->key) < 0)
        return;
    stepd.status = decide(spank);
    if (stepd.status == REFUSED)
        slurm_verbose("dcprof: no profile: %s", stepd.reason.text);
    if (stepd.status != PROFILING)
        return;
    if (job_facts_is_batch(&step->key))
        job_facts_export_limits(spank, step->key.job_id);
    stepd.connection =
        node_daemon_connect(deadline_after(plugin.config.plugin.start_timeout_s), &stepd.reason);
    if (stepd.connection < 0)
        stepd.status = FAILED;
}

static void begin_step(spank_t spank)
{
    job_facts_describe(spank, step);
    step->header = (struct step_header)HEADER(STEP_BEGIN);
    step->layers = stepd.request.layers;
    step->exact = stepd.request.exact;
    step->interval_us = (int64_t)(stepd.request.interval_s * US_PER_S);
    stepd.deadline_us = deadline_after(plugin.config.plugin.start_timeout_s);
    if (stepd.status == PROFILING && node_daemon_call(stepd.connection, step, sizeof *step, -1,
                                                      stepd.deadline_us, &stepd.reason) < 0)
        stepd.status = FAILED;
}

static int64_t task_rank(spank_t spank)
{
    uint32_t rank;

    if (job_facts_is_script(&step->key) ||
        spank_get_item(spank, S_TASK_GLOBAL_ID, &rank) != ESPANK_SUCCESS)
        return -1;
    return rank;
}

static int register_task(spank_t spank)
{
    struct task_begin task = {HEADER(TASK_BEGIN), task_rank(spank)};
    pid_t pid = 0;

    spank_get_item(spank, S_TASK_PID, &pid);
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return error_errno(&stepd.reason, "cannot open a pidfd (the kernel may be too old)");
    int status = node_daemon_call(stepd.connection, &task, sizeof task, pidfd, stepd.deadline_us,
                                  &stepd.reason);
    close(pidfd);
    return status;
}

/* The collector takes a connection that ends without STEP_END for an incomplete step. */
static void report_failure(void)
{
    struct error error;

    if (stepd.connection >= 0)
        shutdown(stepd.connection, SHUT_RDWR);
    slurm_info("dcprof: no profile: %s", stepd.reason.text);
    snprintf(stepd.notice.reason, sizeof stepd.notice.reason, "%s", stepd.reason.text);
    if (node_daemon_send_notice(&stepd.notice, &error) < 0)
        slurm_info("dcprof: cannot tell the server: %s", error.text);
}

static bool is_first_node(spank_t spank)
{
    uint32_t index = 0;

    spank_get_item(spank, S_JOB_NODEID, &index);
    return index == 0 && step->het_offset <= 0;
}

static bool srun_will_summarise(spank_t spank)
{
    char run[sizeof step->key.run];

    return !stepd.request.quiet && !(stepd.status == FAILED && plugin_has_own_endpoint()) &&
           job_facts_getenv(spank, ENV_RUN, run, sizeof run);
}

static void print_no_profile(const char *job)
{
    if (stepd.status == FAILED)
        plugin_print("no profile of %s: %s: %s", job, step->node, stepd.reason.text);
    else
        plugin_print("no profile of %s: %s", job, stepd.reason.text);
}

static void print_no_exact(const char *job)
{
    const char *allowed = plugin.config.plugin.exact;

    plugin_print("%s may not use exact (the site allows it for: %s%s); the overhead budget applies",
                 job, allowed[0] ? allowed : "nobody",
                 strstr(allowed, "whole-node") ? "; --exclusive asks for a whole node" : "");
}

static void print_start_message(spank_t spank)
{
    char name[64];

    if (!stepd.is_requested || job_facts_is_batch(&step->key) || !is_first_node(spank))
        return;
    snprintf(name, sizeof name, "%" PRIu32 ".%s", step->key.job_id, step->key.step);
    if (stepd.status != PROFILING && !srun_will_summarise(spank))
        print_no_profile(name);
    else if (stepd.status == PROFILING && stepd.is_exact_refused)
        print_no_exact(name);
}

void stepd_task_begin(spank_t spank)
{
    bool is_first = !stepd.has_tasks, was_profiling = stepd.status == PROFILING;

    stepd.has_tasks = true;
    if (stepd.status == UNWANTED || (stepd.status == REFUSED && !stepd.is_requested))
        return;
    if (is_first)
        begin_step(spank);
    if (stepd.status == PROFILING && register_task(spank) < 0)
        stepd.status = FAILED;
    if (stepd.status == FAILED && (is_first || was_profiling))
        report_failure();
    if (is_first)
        print_start_message(spank);
}

static void print_batch_last_line(void)
{
    char job[64];
    bool has_printed_reason = marker_has(step->key.uid, step->key.job_id, MARKER_NO_SUMMARY);

    if (step->array_task_id >= 0)
        snprintf(job, sizeof job, "%" PRId64 "_%" PRId64, step->array_job_id, step->array_task_id);
    else
        snprintf(job, sizeof job, "%" PRIu32, step->key.job_id);
    if (stepd.status != PROFILING && !has_printed_reason)
        print_no_profile(job);
    else if (stepd.status == PROFILING && !stepd.request.quiet)
        plugin_print_location(job, stepd.is_exact_refused ? " (without exact, which it may not use)"
                                                          : "");
}

void stepd_task_end(spank_t spank)
{
    int wait_status = 0;

    if (stepd.status == PROFILING) {
        spank_get_item(spank, S_TASK_EXIT_STATUS, &wait_status);
        stepd.has_failed_task |= wait_status != 0;
        struct task_end task = {HEADER(TASK_END), task_rank(spank), wait_status};
        if (node_daemon_send(stepd.connection, &task, sizeof task, &stepd.reason) < 0)
            stepd.status = FAILED;
    }
    if (stepd.is_requested && stepd.status != UNWANTED && job_facts_is_batch(&step->key))
        print_batch_last_line();
}

static bool is_node_that_asks(spank_t spank)
{
    uint32_t index = 0, count = 1;

    spank_get_item(spank, S_JOB_NODEID, &index);
    spank_get_item(spank, S_JOB_NNODES, &count);
    return count <= NODES_THAT_ASK || index % howmany(count, NODES_THAT_ASK) == 0;
}

/* A step that ends well and unsignalled, as most do, costs the controller nothing. A script always
 * asks, because it may end with its step before Slurm's signal gets to it. */
static enum slurm_state ask_why_it_ended(spank_t spank)
{
    static char job_nodes[sizeof step->node_list];
    struct ended_step ended = {.job_id = step->key.job_id,
                               .is_script = job_facts_is_script(&step->key),
                               .job_nodes = job_nodes};

    if (!is_node_that_asks(spank))
        return SLURM_STATE_UNKNOWN;
    ended.has_ended_well =
        !stepd.has_failed_task &&
        (ended.is_script ||
         node_daemon_saw_no_signal(stepd.connection, deadline_after(SIGNAL_QUERY_TIMEOUT_S)));
    if (ended.has_ended_well && !ended.is_script)
        return SLURM_STATE_UNKNOWN;
    spank_get_item(spank, S_JOB_STEPID, &ended.step_id);
    job_facts_getenv(spank, "SLURM_JOB_NODELIST", job_nodes, sizeof job_nodes);
    return controller_ask_state(&ended);
}

void stepd_finish(spank_t spank)
{
    /* Even if the script is not profiled, since its steps may have been. */
    if (job_facts_is_script(&step->key))
        marker_clear(step->key.uid, step->key.job_id);
    if (stepd.connection < 0)
        return;
    if (stepd.status == PROFILING && stepd.has_tasks) {
        struct step_end end = {HEADER(STEP_END), ask_why_it_ended(spank)};

        node_daemon_send(stepd.connection, &end, sizeof end, &stepd.reason);
    }
    close(stepd.connection);
    stepd.connection = -1;
}
