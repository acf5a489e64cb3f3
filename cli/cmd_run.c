#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/run/local_collector.h"
#include "cli/run/task.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "lib/wire/layer_table.h"

struct local_run {
    struct step_begin request;
    struct output_options output;
    char **command;
    struct local_collector collector;
};

static int unknown_layer(const char *name)
{
    return usage_error("no layer '%s': choose from %s", name, layer_list_names(" and ").text);
}

static int parse_layers(char *list, uint32_t *layers)
{
    *layers = 0;
    for (const char *name; (name = strsep(&list, ",")); *layers |= layer_named(name))
        if (!layer_named(name))
            return unknown_layer(name);
    return EXIT_SUCCESS;
}

static int parse_interval(const char *text, int64_t *interval_us)
{
    double seconds;

    if (!parse_real(text, 0.1, 3600, &seconds))
        return usage_error("--interval takes 0.1 to 3600 seconds, not '%s'", text);
    *interval_us = seconds * US_PER_S;
    return EXIT_SUCCESS;
}

static int parse_options(int argc, char **argv, struct local_run *run)
{
    static const struct option options[] = {
        {"layers", required_argument, NULL, 'l'},
        {"interval", required_argument, NULL, 'i'},
        {"exact", no_argument, NULL, 'e'},
        OUTPUT_LONG_OPTIONS,
        {0},
    };
    int option, status = EXIT_SUCCESS;

    while (status == EXIT_SUCCESS &&
           (option = getopt_long(argc, argv, "+:" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1) {
        if (option == 'l')
            status = parse_layers(optarg, &run->request.layers);
        else if (option == 'i')
            status = parse_interval(optarg, &run->request.interval_us);
        else if (option == 'e')
            run->request.exact = true;
        else
            status = output_option(&run->output, option, argv);
    }
    run->command = argv + optind;
    if (status == EXIT_SUCCESS && optind == argc)
        return usage_error("run needs a command, as in: sudo dcprof run -- ./solver");
    return status;
}

static void describe_step(struct step_begin *request, const struct account *user,
                          const char *program)
{
    cpu_set_t cpus;

    request->key = (struct run_key){.step = "0", .uid = user->uid};
    request->gid = user->gid;
    request->node_count = request->task_count = 1;
    request->node_cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : NONE;
    request->restart_count = request->array_job_id = request->array_task_id = NONE;
    request->het_job_id = request->het_offset = request->allocated_nodes = NONE;
    request->het_size = request->own_allocation = NONE;
    request->node_gpus = request->node_memory_bytes = request->time_limit_s = NONE;
    request->node_cores = request->cpus_per_task = request->memory_per_cpu = NONE;
    gethostname(request->node, sizeof request->node - 1);
    memccpy(request->user, user->name, '\0', sizeof request->user - 1);
    memccpy(request->name, basename(program), '\0', sizeof request->name - 1);
}

/* The collector's final part is the whole profile. It has no Slurm job. */
static int report(struct profile *profile, const struct output_options *output)
{
    record_clear(part_columns, &profile->part);
    profile->job.id = NONE;
    text_set(&profile->job.step, NULL);
    text_set(&profile->state, "complete");
    text_set(&profile->quality.gather, "local");

    int status = output_write(profile, output);
    profile_destroy(profile);
    return status;
}

static int profile_command(struct local_run *run)
{
    struct account user;
    struct error error;
    struct task task;

    if (task_become_invoker(&user, &error) < 0)
        return command_failed(&error);

    int status = output_check(&run->output);
    if (status != EXIT_SUCCESS)
        return status;
    describe_step(&run->request, &user, run->command[0]);
    if (local_collector_begin_step(&run->collector, &run->request, &error) < 0 ||
        task_prepare(&task, run->command, &error) < 0)
        return command_failed(&error);
    if (local_collector_add_task(&run->collector, task.pid, &error) < 0) {
        task_cancel(&task);
        return command_failed(&error);
    }

    int ending = task_run(&task);
    status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    struct profile *profile = local_collector_end_step(&run->collector, ending, &error);
    if (!profile)
        error_prefix(&error, "no profile");
    int reported = profile ? report(profile, &run->output) : command_failed(&error);
    return status != EXIT_SUCCESS ? status : reported;
}

static int start(int argc, char **argv)
{
    struct local_run run = {.request = {.layers = LAYER_ALL, .interval_us = US_PER_S}};
    struct error error;
    int status = parse_options(argc, argv, &run);

    if (status != EXIT_SUCCESS)
        return status;
    if (geteuid() != 0) {
        log_line("run needs root to load BPF programs: use sudo, or srun --dcprof on a cluster");
        return EXIT_FAILURE;
    }
    status = local_collector_start(&run.collector, &error) < 0 ? command_failed(&error)
                                                               : profile_command(&run);
    fflush(stdout);
    local_collector_stop(&run.collector);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "profile one command on this machine, without Slurm or a server",
    .help =
        "usage: sudo dcprof run [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Runs COMMAND as the user who called sudo, then prints its report. The exit status is\n"
        "COMMAND's, or 1 if that was 0 and there is no report.\n\n"
        "options:\n"
        "  --layers LIST      only these layers, such as net,time; the default is all\n"
        "  --exact            trace every system call, whatever that costs\n"
        "  --interval SECONDS how often running processes are measured (default 1)\n\n" OUTPUT_HELP
        "\n"
        "examples:\n"
        "  sudo dcprof run -- mpirun -n 4 ./solver\n"
        "  sudo dcprof run --json -o build.json -- make\n",
    .run = start,
};
