/* CPUs that the job was given and did not use. Giving them back saves no time, so these findings
 * count core-seconds. */
#include "lib/findings/allocation.h"
#include "lib/findings/cpu_use.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

/* A serial phase is a warning if it leaves this many cores idle on average, or is this much of the
 * run. */
#define NOTABLE_IDLE_CORES 3
#define MOSTLY_SERIAL 0.85
#define MEMORY_HEADROOM 1.4
#define MIB 0x1p20

static bool is_low(const struct analysis *analysis, double cores)
{
    return !isnan(cores) && !reaches_percent(cores, (double)job_cores(&analysis->profile->job),
                                             analysis->config->cpu_use_percent);
}

/* Of the memory given, on the node that used most of it; 1 if that is not known. */
static double memory_used(const struct profile *profile)
{
    double most = 0;

    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile)) {
        int64_t peak =
            value_max(node->stats.step.peak_memory_bytes, profile->job.memory_ceiling_bytes);

        most = fmax(most, known(peak) && node->memory_bytes > 0
                              ? (double)peak / (double)node->memory_bytes
                              : 1);
    }
    return most;
}

struct request {
    double tasks, cpus_per_task;
    double share; /* of the CPUs that the job has */
};

/* One with about `cores`. Tasks that ran as ranks stay, and tasks of one CPU keep that shape. */
static struct request smaller_request(const struct profile *profile, double cores)
{
    const struct job *job = &profile->job;
    double asked = allocation_tasks(job);
    double per_task =
        job->cpus_per_task > 0 ? (double)job->cpus_per_task : floor((double)job->cpus / asked);
    double total = asked * per_task * cores / (double)job_cores(job) - 1e-9;
    double least = (double)value_max(most_ranks_at_once(profile), job->node_count);
    double tasks = fmin(asked, per_task == 1 ? fmax(least, ceil(total)) : least);
    double cpus = ceil(total / tasks);

    return (struct request){tasks, cpus, tasks * cpus / (asked * per_task)};
}

/* Starts the advice. Returns false if nothing smaller can be asked for. */
static bool ask_for_fewer(const struct analysis *analysis, double cores,
                          struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct job *job = &profile->job;
    struct request request = smaller_request(profile, cores);
    double memory = job->memory_per_cpu > 0 ? MEMORY_HEADROOM * memory_used(profile) : 0;
    /* Near the limit, the advice on memory has the last word on --mem-per-cpu. */
    bool is_safe = allocation_saw_whole_run(profile) && memory <= 1;

    /* A script may size its work by either number, so both change only where the work is serial.
     * And of launches that are not listed, any number may have run at once. */
    if (request.tasks < allocation_tasks(job) && cores > 1 &&
        (request.cpus_per_task != (double)job->cpus_per_task || table_other(&profile->launches)))
        is_safe = false;

    if (!(request.share < 1))
        return false;
    allocation_free_cores(analysis, (1 - request.share) * (double)job_cores(job), draft);
    draft->evidence.count = job_cores(job) - (int64_t)cores;
    buffer_puts(&draft->advice, allocation_saw_whole_run(profile)
                                    ? "Ask for"
                                    : "If that holds for a whole run, ask for");
    if (request.tasks < allocation_tasks(job))
        allocation_ask_for(draft, is_safe, "ntasks", request.tasks, "");
    if (request.cpus_per_task != (double)job->cpus_per_task)
        allocation_ask_for(draft, is_safe, "cpus-per-task", request.cpus_per_task, "");
    /* Memory that is given for each CPU would go with them. */
    if (memory > request.share && job->memory_bytes > 0)
        allocation_ask_for(
            draft, is_safe, "mem-per-cpu",
            ceil((double)job->memory_bytes / (double)job->cpus / request.share / MIB), "M");
    return true;
}

static const char *cores_word(const struct job *job)
{
    return job_cores(job) < job->cpus ? "cores" : "CPUs";
}

/* Fewer nodes, or what another finding asks for, would change the count. */
static bool may_give_back_cores(const struct analysis *analysis)
{
    return allocation_can_be_judged(analysis) && !analysis->needs_its_cpus &&
           !analysis_found(analysis, "idle_nodes");
}

/* Whether most of the work was done by commands of which none did much. */
static bool runs_many_commands(const struct profile *profile)
{
    int64_t total_us = counters_cpu_us(&profile->totals.counters);

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (known(process->pid) && counters_cpu_us(&process->counters) > total_us / 2)
            return false;
    return true;
}

/* The job has a use for its CPUs, but only for a small part of the run. */
static void check_serial_phase(const struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    double cores = (double)job_cores(&profile->job);
    double serial_s = time_with_cpus_s(profile, 1, 1);
    double scripts_s = 0;

    TABLE_FOR_EACH (const struct script_row, script, &profile->scripts)
        scripts_s = fmax(scripts_s, seconds_of_us(script->cpu_us));
    /* With several ranks, one busy CPU is one rank on each node, or a matter of balance. */
    if (most_ranks_at_once(profile) > 1)
        serial_s = fmin(serial_s, scripts_s);

    double idle_cores = (cores - 1) * serial_s / analysis->wall_s;
    if (isnan(time_with_cpus_s(profile, 1, 1)) || !is_low(analysis, cores - idle_cores) ||
        analysis_found(analysis, "cpu_contention"))
        return;
    allocation_free_cores(analysis, idle_cores, draft);
    if (idle_cores < NOTABLE_IDLE_CORES && serial_s < MOSTLY_SERIAL * analysis->wall_s)
        draft->severity = "info";
    draft->evidence.count = (int64_t)cores - 1;
    buffer_printf(&draft->message, "For %s of the run, only one of its %s %s was busy.",
                  units_percent(serial_s / analysis->wall_s).text, units_count(cores).text,
                  cores_word(&profile->job));
    buffer_puts(&draft->advice,
                "Give the program of that part $SLURM_CPUS_PER_TASK threads, if it has an option "
                "for them. Or run that part as a job of its own, with one CPU.");
}

void check_serial_code(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    double needed = cores_needed(analysis);

    if (!may_give_back_cores(analysis))
        return;
    if (!is_low(analysis, needed)) {
        check_serial_phase(analysis, draft);
        return;
    }
    if (needed > 1 || !ask_for_fewer(analysis, 1, draft))
        return;
    buffer_printf(&draft->message, "The job used only one of its %s %s.",
                  units_count((double)job_cores(&profile->job)).text, cores_word(&profile->job));
    if (analysis->unexplained_s < analysis->wall_s / 2 || analysis_found(analysis, "process_churn"))
        buffer_puts(&draft->advice, ".");
    else if (runs_many_commands(profile))
        buffer_puts(&draft->advice,
                    ", or run its commands side by side: they ran one after another. Use make -j, "
                    "xargs -P or a pool of workers.");
    else
        buffer_puts(
            &draft->advice,
            ", or turn on the program's parallel mode. Give it $SLURM_CPUS_PER_TASK "
            "threads, by its own option or OMP_NUM_THREADS; start an MPI program with srun.");
}

void check_idle_cores(struct analysis *analysis, struct finding_draft *draft)
{
    const struct job *job = &analysis->profile->job;
    double needed = cores_needed(analysis);

    if (!may_give_back_cores(analysis) || needed <= 1 || !is_low(analysis, needed) ||
        !ask_for_fewer(analysis, needed, draft))
        return;
    buffer_printf(&draft->message, "The job had a use for only %s of its %s %s.",
                  units_count(needed).text, units_count((double)job_cores(job)).text,
                  cores_word(job));
    buffer_puts(&draft->advice,
                analysis_found(analysis, "mpi_share") ? "." : ", or run more ranks or threads.");
}
