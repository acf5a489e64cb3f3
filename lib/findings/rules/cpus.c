/* CPUs that the job was given and did not use. Giving them back saves no time, so these findings
 * count core-seconds. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/findings/cpu_use.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

#define IDLE_NODE_SHARE 0.02 /* of one CPU, and of the busiest node's work */
/* A serial phase is a warning if it leaves this many cores idle, on average over the run. */
#define NOTABLE_IDLE_CORES 3
#define MEMORY_HEADROOM 1.4
#define MIB 0x1p20

/* A batch step holds the whole allocation while other steps use it. With GPUs, idle CPUs may be
 * just as they should be. Outside Slurm nothing was asked for. */
static bool can_judge(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    return known(profile->job.id) && analysis->wall_s >= analysis->config->allocation_seconds &&
           profile->job.cpus > 0 && known(counters_cpu_us(&profile->totals.counters)) &&
           !analysis_uses_gpus(analysis) && !text_equal(profile->job.step, "batch") &&
           !text_equal(profile->job.step, "extern") && !text_equal(profile->state, "partial");
}

static double node_cpu_s(const struct node_row *node)
{
    return seconds_of_us(counters_cpu_us(&node->counters));
}

static bool is_low(const struct analysis *analysis, double cores)
{
    return !isnan(cores) && !reaches_percent(cores, (double)job_cores(&analysis->profile->job),
                                             analysis->config->cpu_use_percent);
}

/* A run that is unfinished or was cut short may have had its parallel part ahead. */
static bool saw_whole_run(const struct profile *profile)
{
    return text_equal(profile->state, "complete") && profile->job.exit_code <= 0 &&
           profile->job.failed_steps <= 0 &&
           (!profile->job.outcome || text_equal(profile->job.outcome, "completed"));
}

/* A job that crashed or was cancelled has a greater worry. */
static void free_cores(const struct analysis *analysis, double cores, struct suspicion *suspicion)
{
    const struct job *job = &analysis->profile->job;

    suspicion->severity =
        job->exit_code > 0 && !text_equal(job->outcome, "timeout") ? "info" : "warning";
    suspicion->core_seconds = cores * analysis->wall_s;
}

static bool has_process(const struct profile *profile, const char *comm)
{
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (text_equal(process->comm, comm))
            return true;
    return false;
}

/* The tasks that the job's CPUs were asked for as, on the nodes that reported. A batch script's are
 * not known; if it asked for whole cores, this is twice too many, and the advice errs high. */
static double tasks_asked(const struct job *job)
{
    if (job->step || job->own_allocation > 0)
        return (double)value_max(job->task_count, 1);
    return fmax(1, floor((double)job->cpus / (double)value_max(job->cpus_per_task, 1)));
}

/* Adds an option to a list of them in the advice. */
static void ask_for(struct suspicion *suspicion, bool is_safe, const char *name, double value,
                    const char *unit)
{
    buffer_printf(&suspicion->advice, " --%s=%.0f%s", name, value, unit);
    if (is_safe)
        suspicion_offer(suspicion, "--%s=%.0f%s", name, value, unit);
}

/* Slurm numbers steps from 0, so one that was not profiled leaves a gap, unless it was the last. */
static bool has_unprofiled_steps(const struct profile *profile)
{
    int64_t numbered = 0, highest = -1;

    TABLE_FOR_EACH (const struct step_row, step, &profile->steps) {
        if (step->row.other) {
            numbered += or_zero(step->row.folded_rows);
        } else if (step->step && isdigit((unsigned char)step->step[0])) {
            numbered++;
            highest = value_max(highest, strtoll(step->step, NULL, 10));
        }
    }
    if (numbered > 0)
        return highest >= numbered;
    return has_process(profile, "srun");
}

/* Those of the allocation, if the profile would show any step that ran on them. */
static int64_t nodes_to_judge(const struct profile *profile)
{
    if (profile->job.step || !text_equal(profile->state, "complete") ||
        has_unprofiled_steps(profile))
        return profile->job.node_count;
    return value_max(profile->job.node_count, profile->job.allocated_nodes);
}

void check_idle_nodes(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct profile *profile = analysis->profile;
    double nodes = (double)nodes_to_judge(profile);
    double busiest_s = 0, idle = 0;

    if (!can_judge(analysis) || nodes < 2)
        return;
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile))
        busiest_s = fmax(busiest_s, node_cpu_s(node));
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile)) {
        if (node->node && node_cpu_s(node) < IDLE_NODE_SHARE * fmin(busiest_s, analysis->wall_s)) {
            suspicion->evidence.node = idle ? suspicion->evidence.node : node->node;
            idle++;
        }
    }
    /* A node on which no step ever ran has no row. */
    bool all_listed = single_nodes(profile) == &profile->nodes;
    if (all_listed && text_equal(profile->state, "complete"))
        idle += fmax(0, nodes - (double)table_count(&profile->nodes));
    if (idle == 0 || idle >= nodes)
        return;

    bool some_unseen = nodes > (double)profile->job.node_count;
    double seen = (double)profile->job.node_count;
    double tasks = ceil(tasks_asked(&profile->job) / seen * (nodes - idle));
    /* A rank that does next to nothing, such as a coordinator, may be needed all the same. */
    bool is_safe = saw_whole_run(profile) && !(some_unseen && has_process(profile, "ssh")) &&
                   tasks >= (double)most_ranks_at_once(profile);

    free_cores(analysis, (double)job_cores(&profile->job) / seen * idle, suspicion);
    suspicion->evidence.count = (int64_t)idle;
    buffer_printf(&suspicion->message, "%s%s of the %s nodes did no %swork",
                  all_listed ? "" : "At least ", units_count(idle).text, units_count(nodes).text,
                  some_unseen ? "profiled " : "");
    if (suspicion->evidence.node)
        buffer_printf(&suspicion->message, "%s %s", idle > 1 ? ", such as" : ":",
                      suspicion->evidence.node);
    buffer_puts(&suspicion->message, ".");
    buffer_puts(&suspicion->advice,
                some_unseen ? "Unless they ran something without dcprof, ask for" : "Ask for");
    ask_for(suspicion, is_safe, "nodes", nodes - idle, "");
    /* Tasks that were spread over all of the nodes may not fit on fewer. */
    ask_for(suspicion, is_safe, "ntasks", tasks, "");
    buffer_puts(&suspicion->advice, ", or start the program on all of them with srun. Only MPI "
                                    "programs and the like can use more than one node.");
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
    double asked = tasks_asked(job);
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
                          struct suspicion *suspicion)
{
    const struct profile *profile = analysis->profile;
    const struct job *job = &profile->job;
    struct request request = smaller_request(profile, cores);
    double memory = job->memory_per_cpu > 0 ? MEMORY_HEADROOM * memory_used(profile) : 0;
    /* Near the limit, the advice on memory has the last word on --mem-per-cpu. */
    bool is_safe = saw_whole_run(profile) && memory <= 1;

    /* A script may size its work by either number, so both change only where the work is serial.
     * And of launches that are not listed, any number may have run at once. */
    if (request.tasks < tasks_asked(job) && cores > 1 &&
        (request.cpus_per_task != (double)job->cpus_per_task || table_other(&profile->launches)))
        is_safe = false;

    if (!(request.share < 1))
        return false;
    free_cores(analysis, (1 - request.share) * (double)job_cores(job), suspicion);
    suspicion->evidence.count = job_cores(job) - (int64_t)cores;
    buffer_puts(&suspicion->advice,
                saw_whole_run(profile) ? "Ask for" : "If that holds for a whole run, ask for");
    if (request.tasks < tasks_asked(job))
        ask_for(suspicion, is_safe, "ntasks", request.tasks, "");
    if (request.cpus_per_task != (double)job->cpus_per_task)
        ask_for(suspicion, is_safe, "cpus-per-task", request.cpus_per_task, "");
    /* Memory that is given for each CPU would go with them. */
    if (memory > request.share && job->memory_bytes > 0)
        ask_for(suspicion, is_safe, "mem-per-cpu",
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
    return can_judge(analysis) && !analysis->needs_its_cpus &&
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
static void check_serial_phase(const struct analysis *analysis, struct suspicion *suspicion)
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
    free_cores(analysis, idle_cores, suspicion);
    if (idle_cores < NOTABLE_IDLE_CORES)
        suspicion->severity = "info";
    suspicion->evidence.count = (int64_t)cores - 1;
    buffer_printf(&suspicion->message, "For %s of the run, only one of its %s %s was busy.",
                  units_percent(serial_s / analysis->wall_s).text, units_count(cores).text,
                  cores_word(&profile->job));
    buffer_puts(&suspicion->advice, "Run that part in parallel too, or as a job of its own with "
                                    "one CPU. Keep the CPUs for the rest, which uses them.");
}

void check_serial_code(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct profile *profile = analysis->profile;
    double needed = cores_needed(analysis);

    if (!may_give_back_cores(analysis))
        return;
    if (!is_low(analysis, needed)) {
        check_serial_phase(analysis, suspicion);
        return;
    }
    if (needed > 1 || !ask_for_fewer(analysis, 1, suspicion))
        return;
    buffer_printf(&suspicion->message, "The job used only one of its %s %s.",
                  units_count((double)job_cores(&profile->job)).text, cores_word(&profile->job));
    if (analysis->unexplained_s < analysis->wall_s / 2 || analysis_found(analysis, "process_churn"))
        buffer_puts(&suspicion->advice, ".");
    else if (runs_many_commands(profile))
        buffer_puts(&suspicion->advice,
                    ", or run its commands side by side: they ran one after another. Use make -j, "
                    "xargs -P or a pool of workers.");
    else
        buffer_puts(
            &suspicion->advice,
            ", or turn on the program's parallel mode. Give it $SLURM_CPUS_PER_TASK "
            "threads, by its own option or OMP_NUM_THREADS; start an MPI program with srun.");
}

void check_idle_cores(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct job *job = &analysis->profile->job;
    double needed = cores_needed(analysis);

    if (!may_give_back_cores(analysis) || needed <= 1 || !is_low(analysis, needed) ||
        !ask_for_fewer(analysis, needed, suspicion))
        return;
    buffer_printf(&suspicion->message, "The job had a use for only %s of its %s %s.",
                  units_count(needed).text, units_count((double)job_cores(job)).text,
                  cores_word(job));
    buffer_puts(&suspicion->advice,
                analysis_found(analysis, "mpi_share") ? "." : ", or run more ranks or threads.");
}

/* The busiest process's time in sleep calls. */
static double timers_s(const struct profile *profile)
{
    const struct process_row *busiest = (const struct process_row *)profile->processes.rows;

    return busiest && known(busiest->pid) ? seconds_of_us(busiest->asleep.timers_us) : NAN;
}

void check_low_cpu_use(struct analysis *analysis, struct suspicion *suspicion)
{
    if (!can_judge(analysis))
        return;

    double asleep_s = SHARE_S(analysis, sleep_us), network_s = SHARE_S(analysis, network_us);
    double claimed_s = analysis->wall_s - analysis->unexplained_s -
                       analysis_claimed_s(analysis, "cpu_contention") -
                       analysis_claimed_s(analysis, "shared_cores");
    /* Moving data through sockets keeps a CPU busy, and is no wait. */
    double off_cpu_s =
        analysis->wall_s -
        seconds_of_us(counters_cpu_us(&analysis->profile->totals.counters)) / analysis->parallelism;
    double blocked_s = asleep_s + fmin(network_s, fmax(0, off_cpu_s - asleep_s));

    if (!reaches_percent(blocked_s - claimed_s, analysis->wall_s * analysis_unhindered(analysis),
                         100 - analysis->config->cpu_use_percent))
        return;
    suspicion->seconds = blocked_s - claimed_s;
    buffer_printf(&suspicion->message, "The job %s for %s of the time.",
                  2 * asleep_s < blocked_s ? "waited for the network" : "was asleep",
                  units_percent(blocked_s / analysis->wall_s).text);
    if (2 * asleep_s < blocked_s)
        buffer_puts(&suspicion->advice, "Fetch the data before the job starts, or keep several "
                                        "requests in flight. `dcprof report JOB --section "
                                        "network` shows the peers.");
    else if (2 * timers_s(analysis->profile) > blocked_s)
        buffer_puts(&suspicion->advice,
                    "Shorten or remove its sleep calls, which took most of that. If it polls for "
                    "another job's output, start it with --dependency instead.");
    else
        buffer_puts(&suspicion->advice,
                    "Find what it waits for: a sleep call, a lock, a pipe or a server. `dcprof "
                    "report JOB --section time,syscalls` shows where.");
}

void check_gpu_not_measured(struct analysis *analysis, struct suspicion *suspicion)
{
    if (!analysis_uses_gpus(analysis))
        return;
    suspicion->evidence.count = analysis->profile->job.gpus;
    buffer_puts(&suspicion->message, "This job has GPUs, and dcprof does not measure their use.");
    buffer_puts(&suspicion->advice, "Check them with nvidia-smi, rocm-smi or Nsight Systems.");
}
