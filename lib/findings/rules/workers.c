/* A main process that waits for the workers that feed it, as a training loop does for its data. */
#include <string.h>

#include "lib/findings/cpu_use.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

#define BUSY_WORKER_SHARE 0.7
/* A parent that does less than this beside its workers only hands out work, and may well wait. */
#define CONSUMER_SHARE 0.02
#define IDLE_HELPER_SHARE 0.05
/* A child that lives for less is one piece of work, and feeds nobody. */
#define SHORTEST_WORKER_S 0.2
#define MOST_GROWTH 8
/* If the job's own CPUs allow less gain than this, it needs more of them. */
#define LEAST_GAIN 0.2

/* Times are summed over the workers. */
struct team {
    int workers;
    const char *comm;
    double alive_s;
    double active_s; /* all but waiting for another process or thread */
    double cpu_s;
    int64_t start_us, end_us;
};

static int64_t end_of(const struct analysis *analysis, const struct process_row *process)
{
    const struct job *job = &analysis->profile->job;

    return known(process->end_us) ? process->end_us : value_max(job->end_us, job->updated_us);
}

static double alive_s(const struct process_row *process)
{
    return seconds_of_us(time_split_total_us(&process->time));
}

static double awake_s(const struct process_row *process)
{
    return alive_s(process) - seconds_of_us(process->time.sleep_us);
}

/* Forked workers keep their parent's name; PyTorch renames its own to pt_data_worker. */
static bool is_worker(const struct process_row *child, const struct process_row *parent)
{
    return child->parent_pid == parent->pid && child->start_us >= parent->start_us &&
           text_equal(child->node, parent->node) && child->rank == parent->rank && child->comm &&
           (text_equal(child->comm, parent->comm) || strstr(child->comm, "worker"));
}

/* `part` is how much of the row is the team's. */
static void add_worker(const struct analysis *analysis, struct team *team,
                       const struct process_row *child, double part)
{
    double active_s = awake_s(child) + seconds_of_us(child->asleep.timers_us);
    double processes = (double)value_max(child->counters.usage.process_count, 1);

    /* Pools keep idle helpers, such as Python's resource tracker. */
    if (!(active_s > IDLE_HELPER_SHARE * alive_s(child)) ||
        alive_s(child) < SHORTEST_WORKER_S * processes)
        return;
    team->workers++;
    team->comm = child->comm;
    team->alive_s += part * alive_s(child);
    team->active_s += part * fmin(active_s, alive_s(child));
    team->cpu_s += part * seconds_of_us(counters_cpu_us(&child->counters));
    team->start_us = value_min(team->start_us, child->start_us);
    team->end_us = value_max(team->end_us, end_of(analysis, child));
}

/* A long training forks more workers than are listed. The rest are summed by name, for all ranks.
 */
static void add_unlisted_workers(const struct analysis *analysis, struct team *team,
                                 const struct process_row *parent)
{
    const struct process_row *rest =
        table_find(&analysis->profile->processes,
                   &(struct process_row){.pid = NONE, .comm = team->comm, .start_us = NONE});

    if (!rest)
        return;
    add_worker(analysis, team, rest, 1 / analysis->parallelism);
    team->start_us = parent->start_us;
}

/* A child with workers of its own only forks them for its parent, as Python's fork server does. */
static struct team team_of(const struct analysis *analysis, const struct process_row *parent)
{
    const struct table *processes = &analysis->profile->processes;
    struct team team = {.start_us = NONE, .end_us = NONE};

    TABLE_FOR_EACH (const struct process_row, child, processes) {
        int before = team.workers;

        if (!is_worker(child, parent))
            continue;
        TABLE_FOR_EACH (const struct process_row, grandchild, processes)
            if (known(child->pid) && is_worker(grandchild, child))
                add_worker(analysis, &team, grandchild, 1);
        if (team.workers == before)
            add_worker(analysis, &team, child, 1);
    }
    if (team.workers)
        add_unlisted_workers(analysis, &team, parent);
    return team;
}

/* The time in which the parent had workers. */
struct feeding {
    const struct process_row *parent;
    struct team team;
    double seconds;
    double workers;   /* at once; they come and go with each epoch */
    double waiting_s; /* the parent's, for them */
    double working_s; /* the rest of its time */
};

/* A loader prepares the next piece while the parent works on the last, and the parent waits on a
 * pipe or a lock. A parent that waits for each child to end, or takes turns with a worker, gains
 * nothing from more of them. */
static bool is_starved(const struct analysis *analysis, struct feeding *feeding)
{
    const struct process_row *parent = feeding->parent;
    const struct team *team = &feeding->team;
    double span_s = fmin(seconds_between(team->start_us, team->end_us), alive_s(parent));

    feeding->seconds = fmin(span_s, team->alive_s);
    feeding->workers = fmax(1, round(team->alive_s / feeding->seconds));
    feeding->waiting_s =
        fmin(feeding->seconds,
             seconds_of_us(parent->time.sleep_us) -
                 seconds_of_us(value_sum(parent->asleep.timers_us, parent->asleep.children_us)));
    feeding->working_s = feeding->seconds - feeding->waiting_s;

    double idle_share = 1 - team->active_s / team->alive_s;
    double awake_beside_s = awake_s(parent) - (alive_s(parent) - feeding->seconds);
    bool works_beside = idle_share < feeding->working_s / feeding->seconds / 2 &&
                        awake_beside_s >= CONSUMER_SHARE * feeding->seconds;

    return known(parent->asleep.timers_us) && idle_share <= 1 - BUSY_WORKER_SHARE &&
           (works_beside || text_equal(team->comm, "pt_data_worker")) &&
           reaches_percent(feeding->waiting_s, alive_s(parent), analysis->config->starved_percent);
}

/* How long the feeding would take with so many workers and cores. */
static double duration_s(const struct feeding *feeding, double workers, double cores)
{
    double parent_cpu_s = seconds_of_us(counters_cpu_us(&feeding->parent->counters)) *
                          feeding->working_s / fmax(awake_s(feeding->parent), feeding->working_s);

    return fmax(fmax(feeding->working_s, feeding->seconds * feeding->workers / workers),
                (parent_cpu_s + feeding->team.cpu_s) / cores);
}

/* The fewest with which it is as fast as those cores allow. */
static double enough_workers(const struct feeding *feeding, double cores)
{
    double most = MOST_GROWTH * feeding->workers;

    return ceil(feeding->seconds * feeding->workers / duration_s(feeding, most, cores) - 0.1);
}

static void advise(const struct analysis *analysis, const struct feeding *feeding,
                   struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct node_row *node =
        table_find(single_nodes(profile), &(struct node_row){.node = feeding->parent->node});
    double ranks = (double)most_ranks_at_once(profile);
    double cores = profile->job.cpus > 0 ? fmax(1, floor((double)job_cores(&profile->job) / ranks))
                                         : fmax(1, floor(node_total_cpus(node) / ranks));
    bool node_is_known = node_total_cpus(node) > 0;
    double most_cores = node_is_known ? floor(cores * room_to_grow(profile, node)) : INFINITY;
    const char *setting = "";

    TABLE_FOR_EACH (const struct library_row, library, &profile->libraries)
        if (library->name && strncmp(library->name, "libtorch", strlen("libtorch")) == 0)
            setting = " (num_workers)";

    bool needs_more = duration_s(feeding, INFINITY, cores) > (1 - LEAST_GAIN) * feeding->seconds;
    double new_cores = needs_more ? fmin(enough_workers(feeding, INFINITY) + 1, most_cores) : cores;
    double workers = enough_workers(feeding, new_cores);

    if (workers <= feeding->workers) {
        buffer_puts(&draft->advice, "Give the workers less to do, since they fill its CPUs: "
                                    "preprocess the data once, and keep the result.");
        return;
    }
    draft->seconds = feeding->seconds - duration_s(feeding, workers, new_cores);
    buffer_printf(&draft->advice, "Use %.0f workers%s", workers, setting);
    if (new_cores > cores && !node_is_known)
        buffer_printf(&draft->advice, ", with %.0f cores for each task", new_cores);
    else if (new_cores > cores)
        buffer_printf(&draft->advice, ", with %s",
                      draft_offer(draft, "--cpus-per-task=%.0f",
                                  floor(new_cores / cores *
                                        (double)value_max(profile->job.cpus_per_task, 1))));
    buffer_puts(&draft->advice,
                2 * feeding->team.cpu_s > feeding->team.active_s * analysis_unhindered(analysis)
                    ? ". Or give them less to do: preprocess the data once, and keep the result."
                    : ". They mostly wait for their data, so keeping it on the node's local disk "
                      "helps too.");
}

void check_starved_main(struct analysis *analysis, struct finding_draft *draft)
{
    struct feeding worst = {0};

    TABLE_FOR_EACH (const struct process_row, process, &analysis->profile->processes) {
        if (!known(process->pid) || !process->comm)
            continue;

        struct feeding feeding = {.parent = process, .team = team_of(analysis, process)};
        if (feeding.team.workers && is_starved(analysis, &feeding) &&
            feeding.waiting_s > worst.waiting_s)
            worst = feeding;
    }
    if (!worst.parent)
        return;
    draft->needs_its_cpus = true;
    draft->evidence.node = worst.parent->node;
    draft->evidence.launch = worst.parent->launch;
    draft->evidence.rank = worst.parent->rank;
    draft->evidence.count = (int64_t)worst.workers;
    buffer_printf(&draft->message,
                  "The main process, %s, waits %s of the time for data from its %.0f worker%s.",
                  worst.parent->comm, units_percent(worst.waiting_s / alive_s(worst.parent)).text,
                  worst.workers, units_plural(worst.workers));
    advise(analysis, &worst, draft);
    if (!isnan(draft->seconds))
        draft->seconds = fmin(draft->seconds, worst.waiting_s - (analysis->files.wall_s -
                                                                 analysis->files.wall_left_s));
}
