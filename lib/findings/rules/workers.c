/* A main process that waits for the workers that feed it, as a training loop does for its data. */
#include <string.h>

#include "lib/findings/rules.h"

#define BUSY_WORKER_SHARE 0.7
/* A parent that does less than this beside its workers only hands out work, and may well wait. */
#define CONSUMER_SHARE 0.05

struct team {
    int workers;
    double alive_s; /* summed over them */
    double busy_s;
    int64_t start_us, end_us;
};

static int64_t end_of(const struct analysis *analysis, const struct process_row *process)
{
    const struct job *job = &analysis->profile->job;

    return known(process->end_us) ? process->end_us : value_max(job->end_us, job->updated_us);
}

static double busy_s(const struct process_row *process)
{
    const struct time_split *time = &process->time;
    int64_t cpu_us = counters_cpu_us(&process->counters);
    int64_t working_us = value_sum(value_sum(time->compute_us, time->kernel_us),
                                   value_sum(time->file_io_us, time->gpu_wait_us));

    return seconds_of_us(value_sum(value_max(cpu_us, working_us), time->cpu_wait_us));
}

/* Forked workers keep their parent's name; PyTorch renames its own to pt_data_worker. */
static bool is_worker(const struct process_row *child, const struct process_row *parent)
{
    return child->parent_pid == parent->pid && text_equal(child->node, parent->node) &&
           child->comm && (text_equal(child->comm, parent->comm) || strstr(child->comm, "worker"));
}

static struct team team_of(const struct analysis *analysis, const struct process_row *parent)
{
    struct team team = {.start_us = NONE, .end_us = NONE};

    TABLE_FOR_EACH (const struct process_row, child, &analysis->profile->processes) {
        if (!is_worker(child, parent))
            continue;

        double alive_s = seconds_between(child->start_us, end_of(analysis, child));
        /* Pools keep idle helpers, such as Python's resource tracker. */
        if (!(busy_s(child) > CONSUMER_SHARE * alive_s))
            continue;
        team.workers++;
        team.alive_s += alive_s;
        team.busy_s += busy_s(child);
        team.start_us = value_min(team.start_us, child->start_us);
        team.end_us = value_max(team.end_us, end_of(analysis, child));
    }
    return team;
}

static double starved_s(const struct analysis *analysis, const struct process_row *parent,
                        const struct team *team)
{
    double alive_s = seconds_between(parent->start_us, end_of(analysis, parent));
    double together_s = seconds_between(team->start_us, team->end_us);
    double busy_together_s = busy_s(parent) - (alive_s - together_s);
    double waiting_s = alive_s - busy_s(parent) - fmax(0, seconds_of_us(parent->time.mpi_us));

    if (team->busy_s >= BUSY_WORKER_SHARE * team->alive_s &&
        busy_together_s >= CONSUMER_SHARE * together_s &&
        reaches_percent(waiting_s, alive_s, analysis->config->starved_percent))
        return waiting_s;
    return 0;
}

void check_starved_main(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct process_row *worst = NULL;
    struct team worst_team = {0};
    double worst_s = 0;

    TABLE_FOR_EACH (const struct process_row, process, &analysis->profile->processes) {
        if (!known(process->pid) || !process->comm)
            continue;

        struct team team = team_of(analysis, process);
        double seconds = team.workers ? starved_s(analysis, process, &team) : 0;
        if (seconds > worst_s) {
            worst = process;
            worst_team = team;
            worst_s = seconds;
        }
    }
    if (!worst)
        return;

    /* Workers come and go with each epoch; this many were there at once. */
    double workers = fmax(
        1, round(worst_team.alive_s / seconds_between(worst_team.start_us, worst_team.end_us)));
    double alive_s = seconds_between(worst->start_us, end_of(analysis, worst));
    double enough = ceil(workers * fmin(8, alive_s / busy_s(worst)));

    suspicion->seconds = worst_s - (analysis->files.wall_s - analysis->files.wall_left_s);
    suspicion->evidence.node = worst->node;
    suspicion->evidence.launch = worst->launch;
    suspicion->evidence.rank = worst->rank;
    suspicion->evidence.count = (int64_t)workers;
    buffer_printf(&suspicion->message,
                  "The main process, %s, waits %s of the time for its %.0f busy worker%s.",
                  worst->comm, units_percent(worst_s / alive_s).text, workers,
                  units_plural(workers));
    buffer_printf(&suspicion->advice,
                  "Use about %.0f workers (num_workers), with --cpus-per-task=%.0f. Or give them "
                  "less to do: preprocess the data once, and keep it on the node's local disk.",
                  enough, enough + 1);
}
