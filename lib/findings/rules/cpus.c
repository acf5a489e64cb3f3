/* CPUs that the job was given and did not use. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

#define IDLE_NODE_SHARE 0.02 /* of one CPU, and of the busiest node's work */
#define SERIAL_CPUS 1.1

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

/* CPUs that the job used or was waiting for, on average. */
static double cpus_wanted(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->profile->totals;

    return cpu_demand_s(&totals->counters, &totals->time) / analysis->wall_s;
}

/* CPUs that it could have kept busy: one for each rank, even while that waits. */
static double cpus_occupied(const struct analysis *analysis)
{
    return fmax(cpus_wanted(analysis), analysis->parallelism);
}

static bool is_low(const struct analysis *analysis, double cpus)
{
    return !reaches_percent(cpus, (double)analysis->profile->job.cpus,
                            analysis->config->cpu_use_percent);
}

/* What spreading the computing from `used` over all of `given` would save, at best. */
static double spreading_saves_s(const struct analysis *analysis, double used, double given)
{
    double computing_s =
        analysis->wall_s * fmin(1, cpus_wanted(analysis) / cpus_occupied(analysis));

    return computing_s * (1 - used / given);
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
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (text_equal(process->comm, "srun"))
            return true;
    return false;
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
    suspicion->seconds = fmin(busiest_s, analysis->wall_s) * idle / nodes;
    suspicion->evidence.count = (int64_t)idle;
    buffer_printf(&suspicion->message, "%s%s of the %s nodes did no %swork",
                  all_listed ? "" : "At least ", units_count(idle).text, units_count(nodes).text,
                  some_unseen ? "profiled " : "");
    if (suspicion->evidence.node)
        buffer_printf(&suspicion->message, "%s %s", idle > 1 ? ", such as" : ":",
                      suspicion->evidence.node);
    buffer_puts(&suspicion->message, ".");
    buffer_printf(&suspicion->advice,
                  "%s for --nodes=%.0f, or start the program on all of them with srun. Only MPI "
                  "programs and the like can use more than one node.",
                  some_unseen ? "Unless they ran something without dcprof, ask" : "Ask",
                  nodes - idle);
}

void check_serial_code(struct analysis *analysis, struct suspicion *suspicion)
{
    double cpus = (double)analysis->profile->job.cpus;

    if (!can_judge(analysis) || cpus_occupied(analysis) > SERIAL_CPUS || !is_low(analysis, 1))
        return;
    suspicion->seconds =
        spreading_saves_s(analysis, 1, cpus) - analysis_claimed_s(analysis, "idle_nodes");
    suspicion->evidence.count = analysis->profile->job.cpus - 1;
    buffer_printf(&suspicion->message, "The program used only one of its %s CPUs.",
                  units_count(cpus).text);
    buffer_puts(
        &suspicion->advice,
        "Ask for --ntasks=1 --cpus-per-task=1, or turn on its parallel mode. For threads set "
        "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK; start an MPI program with srun.");
}

void check_idle_cores(struct analysis *analysis, struct suspicion *suspicion)
{
    double cpus = (double)analysis->profile->job.cpus;
    double used = cpus_occupied(analysis);

    if (!can_judge(analysis) || used <= SERIAL_CPUS || !is_low(analysis, used))
        return;
    suspicion->seconds =
        spreading_saves_s(analysis, used, cpus) - analysis_claimed_s(analysis, "idle_nodes");
    suspicion->evidence.count = (int64_t)(cpus - round(used));
    buffer_printf(&suspicion->message, "The job used only about %s of its %s CPUs.",
                  units_count(used).text, units_count(cpus).text);
    buffer_printf(&suspicion->advice,
                  "Lower --cpus-per-task or --ntasks to %.0f CPUs in all, or run more ranks or "
                  "threads. Where each core counts as two CPUs, half is full use.",
                  ceil(used - 0.1));
}

void check_low_cpu_use(struct analysis *analysis, struct suspicion *suspicion)
{
    if (!can_judge(analysis))
        return;

    double busy = cpus_wanted(analysis) / cpus_occupied(analysis);
    double explained_s = analysis->wall_s - analysis->unexplained_s;
    double waiting_s = analysis->wall_s * (1 - busy) - explained_s;

    if (!reaches_percent(waiting_s, analysis->wall_s, 100 - analysis->config->cpu_use_percent))
        return;
    suspicion->seconds = waiting_s;
    buffer_printf(&suspicion->message, "The job's processes used a CPU only %s of the time.",
                  units_percent(busy).text);
    buffer_puts(&suspicion->advice,
                "Find what they wait for: a sleep, a lock, a server or each other. `dcprof report "
                "JOB --section time,syscalls` shows where; if waiting is their job, ask for fewer "
                "CPUs (--ntasks, --cpus-per-task).");
}

void check_gpu_not_measured(struct analysis *analysis, struct suspicion *suspicion)
{
    if (!analysis_uses_gpus(analysis))
        return;
    suspicion->evidence.count = analysis->profile->job.gpus;
    buffer_puts(&suspicion->message, "This job has GPUs, and dcprof does not measure their use.");
    buffer_puts(&suspicion->advice, "Check them with nvidia-smi, rocm-smi or Nsight Systems.");
}
