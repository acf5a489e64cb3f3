/* Ranks and scripts that were ready to run, and had no CPU to run on. */
#include <string.h>

#include "lib/findings/cpu_use.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"
#include "lib/util/cpu_list.h"

/* With this many busy threads for each CPU, the job waits for itself. */
#define CROWDED 1.2
/* Fewer than this, such as a main thread and a helper, are not worth more CPUs or a warning. */
#define OVERCROWDED 1.8
#define LEAST_SPINNING_SHARE 0.1

/* The longest wait in a launch, or a script's. */
struct delay {
    const struct launch_row *launch; /* NULL for a script, and then so is the rank */
    const struct rank_row *rank;
    const char *node, *comm;
    const struct rank_placement *placement;
    double wall_s, wait_s;
    double lost_s; /* no more than the busiest rank's own work leaves */
    /* The job's own on those CPUs, at the same time. */
    double cpus, ranks;
    double threads; /* that ran or wanted to, on average */
};

static double cpu_wait_s(const struct rank_row *rank)
{
    return seconds_of_us(rank->time.cpu_wait_us);
}

/* Threads that wake together queue for each other, however long they then sleep. Several ranks
 * need not wake together. */
static double threads_of(int64_t cpu_us, const struct time_split *time, bool is_alone)
{
    int64_t total_us = time_split_total_us(time) - (is_alone ? or_zero(time->sleep_us) : 0);

    return fmax(0, cpu_demand_s(cpu_us, time) / seconds_of_us(total_us));
}

static void count_crowd(const struct analysis *analysis, struct delay *delay)
{
    const struct rank_row *rank = delay->rank;

    TABLE_FOR_EACH (const struct rank_row, other, single_ranks(analysis->profile)) {
        double together_s = seconds_between(value_max(rank->start_us, other->start_us),
                                            value_min(rank->end_us, other->end_us));

        if (!text_equal(other->node, rank->node) ||
            !text_equal(other->placement.cpu_list, rank->placement.cpu_list) ||
            !(together_s >= seconds_between(rank->start_us, rank->end_us) / 2))
            continue;
        delay->ranks++;
        delay->threads += threads_of(counters_cpu_us(&other->counters), &other->time, false);
    }
    if (delay->ranks == 1)
        delay->threads = threads_of(counters_cpu_us(&rank->counters), &rank->time, true);
}

static struct delay delay_of_launch(const struct analysis *analysis,
                                    const struct launch_row *launch)
{
    struct delay delay = {.launch = launch, .wall_s = launch_seconds(launch)};

    LAUNCH_FOR_EACH_RANK (rank, single_ranks(analysis->profile), launch) {
        if (cpu_wait_s(rank) > delay.wait_s) {
            delay.rank = rank;
            delay.wait_s = cpu_wait_s(rank);
        }
    }
    if (!delay.rank)
        return delay;
    delay.node = delay.rank->node;
    delay.placement = &delay.rank->placement;
    delay.cpus = cpu_list_count(delay.placement->cpu_list);
    delay.lost_s =
        fmin(delay.wait_s, delay.wall_s - (double)or_zero(launch->compute_ns.max) / 1e9) *
        analysis->launch_weight;
    count_crowd(analysis, &delay);
    return delay;
}

static struct delay delay_of_script(const struct analysis *analysis,
                                    const struct script_row *script)
{
    double wait_s = seconds_of_us(script->time.cpu_wait_us);

    return (struct delay){
        .node = script->node,
        .comm = script->comm,
        .placement = &script->placement,
        .wall_s = seconds_of_us(time_split_total_us(&script->time)),
        .wait_s = wait_s,
        .lost_s = wait_s / analysis_script_copies(analysis, script),
        .cpus = cpu_list_count(script->placement.cpu_list),
        .ranks = 1,
        .threads = threads_of(script->cpu_us, &script->time, true),
    };
}

static bool is_own_doing(const struct delay *delay)
{
    return delay->cpus > 0 && delay->threads > CROWDED * delay->cpus;
}

static void weigh(const struct analysis *analysis, struct delay delay, bool own_doing,
                  struct delay *worst, double *total_s)
{
    if (!reaches_percent(delay.wait_s, delay.wall_s, analysis->config->cpu_wait_percent) ||
        is_own_doing(&delay) != own_doing)
        return;
    *total_s += delay.lost_s;
    if (delay.lost_s > worst->lost_s)
        *worst = delay;
}

/* Sums the delays of one kind, and starts the message on the worst. Its `lost_s` is 0 if none. */
static struct delay find_worst(const struct analysis *analysis, bool own_doing,
                               struct finding_draft *draft)
{
    struct buffer *out = &draft->message;
    struct delay worst = {0};

    draft->seconds = 0;
    TABLE_FOR_EACH (const struct launch_row, launch, &analysis->profile->launches)
        if (!launch->row.other)
            weigh(analysis, delay_of_launch(analysis, launch), own_doing, &worst, &draft->seconds);
    TABLE_FOR_EACH (const struct script_row, script, &analysis->profile->scripts)
        if (!script->row.other)
            weigh(analysis, delay_of_script(analysis, script), own_doing, &worst, &draft->seconds);
    if (worst.lost_s == 0)
        return worst;

    draft->evidence.node = worst.node;
    if (worst.rank) {
        draft->evidence.launch = worst.rank->launch;
        draft->evidence.rank = worst.rank->rank;
        buffer_printf(out, "Rank %lld", (long long)worst.rank->rank);
        launch_name(analysis, worst.launch, out);
    } else {
        buffer_printf(out, "The program%s%s", worst.comm ? " " : "", worst.comm ? worst.comm : "");
    }
    buffer_printf(out, " waited for a CPU %s of the time",
                  units_percent(worst.wait_s / worst.wall_s).text);
    if (worst.node)
        buffer_printf(out, " on %s", worst.node);
    return worst;
}

static const struct node_row *node_of(const struct analysis *analysis, const struct delay *delay)
{
    return table_find(single_nodes(analysis->profile), &(struct node_row){.node = delay->node});
}

/* The job's CPUs on that node; NaN if they are not known. */
static double cpus_given(const struct node_row *node)
{
    return fmin(node && node->cpus > 0 ? (double)node->cpus : NAN, node_total_cpus(node));
}

static bool is_from_mpirun(const struct delay *delay)
{
    return delay->launch && strncmp(delay->launch->launch, "mpirun", strlen("mpirun")) == 0;
}

static void advise_on_ranks(const struct analysis *analysis, const struct delay *delay,
                            struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;

    if (cpus_given(node_of(analysis, delay)) < delay->ranks) {
        buffer_puts(&draft->advice, "Ask for a CPU for each rank, or start fewer ranks. Drop "
                                    "--overcommit and --oversubscribe.");
        return;
    }
    buffer_puts(&draft->advice, "Give each rank its own core, with ");
    if (is_from_mpirun(delay))
        buffer_puts(&draft->advice, "mpirun --bind-to core");
    else
        buffer_printf(&draft->advice, "srun %s",
                      profile->job.own_allocation > 0 ? draft_offer(draft, "--cpu-bind=cores")
                                                      : "--cpu-bind=cores");
    buffer_puts(&draft->advice, ". Drop any other binding, and any taskset in a wrapper script.");
}

/* The share of the CPU time that threads spent on waiting for each other: in the OpenMP runtime,
 * or in the kernel, where it and the BLAS yield the CPU. */
static double spinning_share(const struct profile *profile)
{
    double total = 0, openmp = 0, blas = 0, kernel = 0;

    TABLE_FOR_EACH (const struct library_row, library, &profile->libraries) {
        double cpu_us = (double)or_zero(library->cpu_us);

        total += cpu_us;
        openmp += text_equal(library->kind, "openmp") ? cpu_us : 0;
        blas += text_equal(library->kind, "blas") ? cpu_us : 0;
        kernel += text_equal(library->kind, "kernel") ? cpu_us : 0;
    }
    return openmp + blas > 0 ? (openmp + kernel) / total : 0;
}

/* The part of the loss that goes if the threads have `cpus` to run on. */
static double relief(const struct delay *delay, double cpus)
{
    return fmin(1, (1 - delay->cpus / fmin(cpus, delay->threads)) * delay->wall_s / delay->wait_s);
}

/* The busy threads of the average process that worked. */
static double threads_per_process(const struct profile *profile)
{
    double demand_s = 0, awake_s = 0;

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        const struct time_split *time = &process->time;

        demand_s += fmax(0, cpu_demand_s(counters_cpu_us(&process->counters), time));
        awake_s += fmax(0, seconds_of_us(time_split_total_us(time) - or_zero(time->sleep_us)));
    }
    return demand_s / awake_s;
}

/* OpenMP starts a thread for each CPU unless it is told otherwise. More than that, without the
 * variable, came from an option of the program's, and GROMACS for one stops if the two differ. */
static void advise_fewer_threads(const struct profile *profile, const struct delay *delay,
                                 struct finding_draft *draft)
{
    double now = threads_per_process(profile);
    double processes = fmax(delay->ranks, round(delay->threads / now));
    double threads = fmax(1, floor(delay->cpus / processes));

    if (round(now) <= threads) {
        buffer_printf(&draft->advice, "Run no more than %.0f process%s at once on those CPUs.",
                      delay->cpus, delay->cpus > 1 ? "es" : "");
        return;
    }
    buffer_printf(&draft->advice, "Start no more than %.0f thread%s%s, with ", threads,
                  units_plural(threads), processes > 1 ? " in each process" : "");
    if (delay->placement->has_thread_variable > 0 || now <= CROWDED * delay->cpus)
        buffer_printf(&draft->advice, "%s.", draft_offer(draft, "OMP_NUM_THREADS=%.0f", threads));
    else
        buffer_puts(&draft->advice, "the program's own option for that.");
}

/* Threads that only queue lose nothing by it, for their CPUs stay busy. So the cost is what more
 * CPUs would save, where the job or the node has them, or else what the threads spend on spinning.
 */
static void advise_on_threads(const struct analysis *analysis, const struct delay *delay,
                              struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct node_row *node = node_of(analysis, delay);
    double given = cpus_given(node);
    double used = node ? seconds_of_us(counters_cpu_us(&node->counters)) / analysis->wall_s : NAN;
    double spinning = spinning_share(profile);
    double growth = fmin(ceil(delay->threads - 0.2) / delay->cpus, room_to_grow(profile, node));
    double per_task = (double)value_max(profile->job.cpus_per_task, 1);

    if (given > delay->cpus && used < given * analysis->config->cpu_use_percent / 100) {
        draft->seconds *= relief(delay, given * delay->cpus / fmax(used, delay->cpus));
        buffer_printf(&draft->message, " The job has %.0f there.", given);
        if (is_from_mpirun(delay)) {
            buffer_puts(&draft->advice, "Let the threads use them, with mpirun --bind-to none.");
            draft_offer(draft, "OMPI_MCA_hwloc_base_binding_policy=none");
        } else {
            buffer_puts(&draft->advice,
                        "Let the threads use them: give --cpus-per-task to srun too, not only to "
                        "sbatch. Drop any taskset or --cpu-bind that narrows them.");
        }
    } else if (spinning >= LEAST_SPINNING_SHARE) {
        draft->seconds *= fmin(1, spinning * delay->wall_s / delay->wait_s);
        advise_fewer_threads(profile, delay, draft);
    } else if (delay->threads < OVERCROWDED * delay->cpus) {
        draft->seconds = 0;
    } else if (floor(per_task * growth) > per_task) {
        draft->seconds *= relief(delay, delay->cpus * growth);
        buffer_printf(
            &draft->advice,
            "Give the threads more CPUs, with %s. Starting fewer threads would save little.",
            draft_offer(draft, "--cpus-per-task=%.0f", floor(per_task * growth)));
    } else {
        draft->seconds = NAN;
        draft->severity = "warning";
        advise_fewer_threads(profile, delay, draft);
    }
}

void check_shared_cores(struct analysis *analysis, struct finding_draft *draft)
{
    struct delay delay = find_worst(analysis, true, draft);
    bool too_many_ranks = delay.ranks > delay.cpus;

    /* A loader's finding has already said how many CPUs its workers need. */
    if (delay.lost_s == 0 || (!too_many_ranks && analysis_found(analysis, "starved_main"))) {
        draft->seconds = 0;
        return;
    }
    draft->needs_its_cpus = true;
    buffer_printf(&draft->message, ": %.0f %s share %s %s.",
                  too_many_ranks ? delay.ranks : ceil(delay.threads - 0.2),
                  too_many_ranks ? "ranks" : "busy threads", delay.cpus > 1 ? "CPUs" : "CPU",
                  delay.placement->cpu_list);
    if (too_many_ranks)
        advise_on_ranks(analysis, &delay, draft);
    else
        advise_on_threads(analysis, &delay, draft);
}

/* Whether the node was busy with more than the job. True if that is not known. */
static bool had_company(const struct node_row *node, const struct delay *delay)
{
    if (!node || !known(node->stats.node_wide.cpu_user_us))
        return true;

    const struct node_wide *all = &node->stats.node_wide;
    int64_t busy_us = value_sum(value_sum(all->cpu_user_us, all->cpu_system_us), all->cpu_steal_us);
    return seconds_of_us(or_zero(busy_us - counters_cpu_us(&node->counters))) > delay->wait_s / 2;
}

void check_cpu_contention(struct analysis *analysis, struct finding_draft *draft)
{
    struct delay delay = find_worst(analysis, false, draft);

    if (delay.lost_s == 0)
        return;

    const struct node_row *node = node_of(analysis, &delay);
    if (node && seconds_of_us(node->stats.step.throttled_us) >= delay.wait_s / 2) {
        draft->needs_its_cpus = true;
        buffer_puts(&draft->message, ", held back by the job's CPU quota.");
        buffer_puts(&draft->advice, "Raise --cpus-per-task, or start fewer threads.");
        return;
    }
    /* The job's own threads and commands queue for each other in bursts, on CPUs that stay busy. */
    if (!had_company(node, &delay)) {
        draft->seconds = 0;
        return;
    }
    buffer_puts(&draft->message, ": something else was running on its CPUs.");
    if (!known(analysis->profile->job.id))
        buffer_puts(&draft->advice, "Run it again when the machine is quieter.");
    else if (node && (double)node->cpus >= node_total_cpus(node))
        buffer_puts(&draft->advice, "Give your support team the job ID: the job had all of "
                                    "the node's CPUs, and something else ran there.");
    else
        /* No option: --exclusive alone would make srun start a task on each of the node's CPUs. */
        buffer_puts(&draft->advice,
                    "Run it on a node of your own, with --exclusive and the same --ntasks. If its "
                    "CPUs were yours alone, give your support team the job ID.");
}
