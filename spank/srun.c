/* srun: makes the step's run ID, and at the end prints its summary, or why there is none. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/trust.h"
#include "spank/child.h"
#include "spank/controller.h"
#include "spank/job_facts.h"
#include "spank/marker.h"
#include "spank/plugin.h"
#include "spank/policy.h"

enum {
    CLIENT_GRACE_S = 5 /* beyond the client's own --wait */
};

static struct {
    bool is_requested;
    bool is_in_allocation;
    bool is_launched;
    bool has_failed;
    bool has_config;
    struct error config_error;
    struct profile_request request;
    struct run_key key; /* in a heterogeneous job, with the ID of its leader */
    bool is_heterogeneous;
    struct het_components components;
} srun;

/* This early, because the components of a heterogeneous step copy the environment before launch. */
void srun_prepare(void)
{
    const char *list = submit_export_request();
    struct error ignored;

    srun.is_in_allocation = getenv("SLURM_JOB_ID") != NULL;
    srun.is_requested =
        list && request_parse(list, &srun.request, &ignored) == 0 && !srun.request.off;
    /* stepd will refuse such a file too, and then there is no summary to wait for. */
    srun.has_config = trust_path(plugin.config_path, 0, &srun.config_error) == 0 &&
                      config_load(&plugin.config, plugin.config_path, &srun.config_error) == 0;
    if (srun.is_requested || (srun.has_config && plugin.config.plugin.default_layers[0])) {
        plugin_make_run_id(srun.key.run, sizeof srun.key.run);
        setenv(ENV_RUN, srun.key.run, true);
        setenv(ENV_OWN_ALLOCATION, srun.is_in_allocation ? "0" : "1", true);
    }
}

static bool is_in_batch_script(void)
{
    const char *kind = getenv("ENVIRONMENT");

    return kind && strcmp(kind, "BATCH") == 0;
}

/* Slurm's exit hook is an exit handler too, and an earlier one, so it runs after this. */
static void note_exit_status(int status, void *unused)
{
    (void)unused;
    srun.has_failed = status != 0;
}

/* Slurm calls the launch hook for any one component. A step within an allocation may run in only
 * some of them. */
static void find_components(spank_t spank)
{
    struct het_place place = job_facts_find_het_place(spank, srun.key.job_id);
    uint32_t step_id;

    srun.is_heterogeneous = place.leader_id >= 0;
    if (!srun.is_heterogeneous)
        return;
    srun.key.job_id = (uint32_t)place.leader_id;
    if (!srun.is_in_allocation)
        memset(srun.components.has_step, true, (size_t)place.size);
    else if (!srun.request.quiet && spank_get_item(spank, S_JOB_STEPID, &step_id) == ESPANK_SUCCESS)
        srun.components = controller_ask_components(srun.key.job_id, (int)place.size, step_id);
    srun.components.has_step[place.offset] = true;
}

void srun_launch(spank_t spank)
{
    if (!srun.is_requested || job_facts_read_ids(spank, &srun.key) < 0)
        return;
    srun.is_launched = true;
    on_exit(note_exit_status, NULL);
    find_components(spank);
    /* A batch step has asked once for all its steps, of which there may be thousands. */
    if (!srun.is_in_allocation || !is_in_batch_script())
        job_facts_export_limits(spank, srun.key.job_id);
}

static int check_policy(struct error *error)
{
    static gid_t groups[NGROUPS_MAX + 1];
    const char *partition = getenv("SLURM_JOB_PARTITION");
    struct policy_subject self = {
        .uid = getuid(),
        .groups = groups,
        .group_count = 1 + getgroups(NGROUPS_MAX, groups + 1),
        .partition = partition ? partition : "",
    };

    groups[0] = getgid();
    if (!srun.has_config)
        return error_set(error, "%s", srun.config_error.text);
    return policy_apply(&plugin.config.plugin, &self, &srun.request, error);
}

/* Returns the client's wait status, or -1. When the client fails, it says why itself. */
static int run_client(char *step, struct error *error)
{
    double wait_s = plugin.config.plugin.summary_wait_s;
    char client[PATH_MAX], seconds[32];
    char *argv[] = {client,  "report",     "--brief", "--wait", seconds,
                    "--run", srun.key.run, step,      NULL};

    snprintf(seconds, sizeof seconds, "%g", wait_s);
    setenv("DCPROF_CONF", plugin.config_path, true);
    if (plugin_find_file("../../bin/dcprof", client, error) < 0)
        return -1;
    struct child_command child = {
        argv, environ, {CHILD_NULL, STDERR_FILENO, STDERR_FILENO, CHILD_NULL, CHILD_PIPE}};
    return child_run(&child, deadline_after(wait_s + CLIENT_GRACE_S), error);
}

static bool print_report(char *step)
{
    struct error error;
    int status = run_client(step, &error);

    if (status < 0)
        plugin_print("no summary (%s); try: dcprof report %s", error.text, step);
    else if (WIFSIGNALED(status))
        plugin_print("the summary was interrupted; try: dcprof report %s", step);
    return status == 0;
}

static bool print_summary(void)
{
    char step[64];
    struct error error;

    snprintf(step, sizeof step, "%" PRIu32 ".%s", srun.key.job_id, srun.key.step);
    if (check_policy(&error) < 0) {
        plugin_print("no profile of %s: %s", step, error.text);
        return false;
    }
    if (plugin_has_own_endpoint()) {
        snprintf(step, sizeof step, "%" PRIu32, srun.key.job_id);
        plugin_print_location(step, "");
        return true;
    }
    if (!srun.is_heterogeneous)
        return print_report(step);
    for (int offset = 0; offset < MAX_HET_COMPONENTS; offset++) {
        snprintf(step, sizeof step, "%" PRIu32 "+%d.%s", srun.key.job_id, offset, srun.key.step);
        if (srun.components.has_step[offset] && !print_report(step))
            return false;
    }
    return true;
}

/* A batch script may run thousands of steps, so only its first few, and the first few that fail,
 * print a summary. A step that prints none does not wait for its profile either. */
static bool is_summary_due(void)
{
    uint32_t job = srun.key.job_id;

    if (!srun.is_in_allocation)
        return true;
    if (marker_has(getuid(), job, MARKER_NO_SUMMARY))
        return false;
    if (!is_in_batch_script() || marker_add(job, MARKER_SUMMARY))
        return true;
    if (srun.has_failed && marker_add(job, MARKER_FAILURE))
        return true;
    if (marker_add(job, srun.has_failed ? MARKER_NO_MORE : MARKER_ONLY_FAILED) &&
        !plugin_has_own_endpoint())
        plugin_print("%s; for all steps, run: dcprof report %" PRIu32,
                     srun.has_failed ? "more steps have failed, and print no summary"
                                     : "further steps print a summary only if they fail",
                     job);
    return false;
}

void srun_finish(void)
{
    if (!srun.is_launched || srun.request.quiet || !is_summary_due())
        return;
    if (!print_summary() && srun.is_in_allocation)
        marker_add(srun.key.job_id, MARKER_NO_SUMMARY);
}
