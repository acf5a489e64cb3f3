/* Nodes that the job was given and did not use. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/findings/allocation.h"
#include "lib/findings/cpu_use.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

#define IDLE_NODE_SHARE 0.02 /* of one CPU, and of the busiest node's work */

static double node_cpu_s(const struct node_row *node)
{
    return seconds_of_us(counters_cpu_us(&node->counters));
}

static bool has_process(const struct profile *profile, const char *comm)
{
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (text_equal(process->comm, comm))
            return true;
    return false;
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

void check_idle_nodes(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    double nodes = (double)nodes_to_judge(profile);
    double busiest_s = 0, idle = 0;

    if (!allocation_can_be_judged(analysis) || nodes < 2)
        return;
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile))
        busiest_s = fmax(busiest_s, node_cpu_s(node));
    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile)) {
        if (node->node && node_cpu_s(node) < IDLE_NODE_SHARE * fmin(busiest_s, analysis->wall_s)) {
            draft->evidence.node = idle ? draft->evidence.node : node->node;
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
    double tasks = ceil(allocation_tasks(&profile->job) / seen * (nodes - idle));
    /* A rank that does next to nothing, such as a coordinator, may be needed all the same. */
    bool is_safe = allocation_saw_whole_run(profile) &&
                   !(some_unseen && has_process(profile, "ssh")) &&
                   tasks >= (double)most_ranks_at_once(profile);

    allocation_free_cores(analysis, (double)job_cores(&profile->job) / seen * idle, draft);
    draft->evidence.count = (int64_t)idle;
    buffer_printf(&draft->message, "%s%s of the %s nodes did no %swork",
                  all_listed ? "" : "At least ", units_count(idle).text, units_count(nodes).text,
                  some_unseen ? "profiled " : "");
    if (draft->evidence.node)
        buffer_printf(&draft->message, "%s %s", idle > 1 ? ", such as" : ":", draft->evidence.node);
    buffer_puts(&draft->message, ".");
    buffer_puts(&draft->advice,
                some_unseen ? "Unless they ran something without dcprof, ask for" : "Ask for");
    allocation_ask_for(draft, is_safe, "nodes", nodes - idle, "");
    /* Tasks that were spread over all of the nodes may not fit on fewer. */
    allocation_ask_for(draft, is_safe, "ntasks", tasks, "");
    buffer_puts(&draft->advice, ", or start the program on all of them with srun. Only MPI "
                                "programs and the like can use more than one node.");
}
