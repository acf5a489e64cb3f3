/* Time that went into loading software rather than running it. */
#include "lib/findings/rules.h"
#include "lib/profile/file_content.h"

enum {
    LEAST_ROUNDS = 4,
    /* Fewer is a compiler or a shell tool, which is meant to be started often. */
    LEAST_OPENS_PER_START = 100,
    /* Less is what a cold cache costs on any disk. */
    LEAST_LOADING_S = 2,
};

/* All processes of one name. */
struct program {
    const char *name;
    double starts, opens, startup_s;
    double alive_s;
};

static struct program sum_program(const struct profile *profile, const char *name)
{
    struct program program = {.name = name};

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        const struct io_counters *io = &process->counters.io;

        if (io->startups <= 0 || !text_equal(process->comm, name))
            continue;
        program.starts += (double)io->startups;
        program.opens += (double)or_zero(io->startup_opens);
        program.startup_s += (double)or_zero(io->startup_ns) / 1e9;
        /* A row that sums several does not know how long each lived. */
        program.alive_s +=
            fmax(known(process->pid) ? seconds_between(process->start_us, process->end_us)
                                     : seconds_of_us(counters_cpu_us(&process->counters)),
                 (double)or_zero(io->startup_ns) / 1e9);
    }
    return program;
}

static struct program slowest_to_start(const struct profile *profile)
{
    struct program slowest = {0};

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        const struct io_counters *io = &process->counters.io;

        if (!process->comm || text_equal(process->comm, slowest.name) || io->startups <= 0 ||
            io->startup_opens / io->startups < LEAST_OPENS_PER_START)
            continue;

        struct program program = sum_program(profile, process->comm);
        if (program.startup_s > slowest.startup_s)
            slowest = program;
    }
    return slowest;
}

/* Processes that start side by side lose that time only once. */
void check_repeated_startup(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    struct program program = slowest_to_start(profile);
    double at_once =
        fmax((double)value_max(profile->job.task_count, 1), program.alive_s / analysis->wall_s);
    double rounds = program.starts / at_once;
    double seconds = program.startup_s / at_once * (1 - 1 / rounds);

    if (rounds < LEAST_ROUNDS || program.opens < LEAST_OPENS_PER_START * program.starts ||
        !reaches_percent(seconds, analysis->wall_s, analysis->config->startup_percent))
        return;

    bool in_steps = (double)table_count(&profile->steps) > rounds / 2;
    file_costs_claim(&analysis->files, analysis->files.software_s);
    draft->seconds = seconds;
    draft->lower_bound = profile->quality.hooks.syscall_coverage < 1;
    draft->evidence.count = (int64_t)program.starts;
    buffer_printf(
        &draft->message,
        "The %s are largely start-up: %s started %s%s times, and took %s each time to load "
        "the same %s files or so.",
        in_steps ? "steps" : "processes", program.name, at_least_if(draft->lower_bound),
        units_count(program.starts).text, units_ns(1e9 * program.startup_s / program.starts).text,
        units_count(round(program.opens / program.starts)).text);
    buffer_puts(&draft->advice,
                "Start it once, and loop over the inputs inside it. In a workflow manager, give "
                "each task a batch of inputs; and import only what a task needs.");
}

void check_slow_loading(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_costs *costs = &analysis->files;

    if (analysis_found(analysis, "repeated_startup") || costs->software_s < LEAST_LOADING_S ||
        !reaches_percent(costs->software_s, analysis->wall_s, analysis->config->startup_percent))
        return;

    const struct directory_row *worst = NULL;
    TABLE_FOR_EACH (const struct directory_row, row, &analysis->profile->directories)
        if (row->path && row->software_ns > (worst ? worst->software_ns : 0) &&
            !path_is_virtual(row->path))
            worst = row;
    if (!worst)
        return;
    draft->seconds = file_costs_claim(costs, costs->software_s * costs->metadata_at_usual_speed);
    draft->evidence.file = worst->path;
    buffer_printf(&draft->message,
                  "Loading the job's software waited for the file system, longest in %s.",
                  path_tail(worst->path));
    buffer_puts(
        &draft->advice,
        "Run it from a container image, or from a copy on the node's local disk. "
        "Environments of many small files, such as conda's, load slowly from shared storage.");
}
