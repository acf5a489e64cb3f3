/* Thousands of processes that each do next to nothing, as in a shell loop. */
#include "lib/findings/cpu_use.h"
#include "lib/findings/rules.h"

/* A process with less CPU time than this spends most of it on starting and ending. */
#define BRIEF_CPU_S 0.01
/* Of its time in user mode, loading a program takes up to this much. */
#define LOADING_S 0.0005
#define MOST_ALIVE_IN_TURNS 1.2

void check_process_churn(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct process_row *commonest = NULL;
    double count = 0, alive_s = 0, starting_s = 0, parents_system_s = 0;

    TABLE_FOR_EACH (const struct process_row, process, &profile->processes) {
        const struct usage_counters *usage = &process->counters.usage;
        double processes = (double)usage->process_count;

        if (!(seconds_of_us(counters_cpu_us(&process->counters)) < BRIEF_CPU_S * processes)) {
            parents_system_s += fmax(0, seconds_of_us(process->time.kernel_us));
            continue;
        }
        count += processes;
        alive_s += seconds_of_us(time_split_total_us(&process->time));
        starting_s += seconds_of_us(usage->cpu_system_us) +
                      fmin(seconds_of_us(usage->cpu_user_us), LOADING_S * processes);
        if (process->comm &&
            (!commonest || usage->process_count > commonest->counters.usage.process_count))
            commonest = process;
    }
    if (!commonest || count < (double)analysis->config->min_calls ||
        analysis_found(analysis, "repeated_startup"))
        return;

    double at_once = fmax(mean_busy_cpus(profile), analysis->parallelism);
    bool is_serial = alive_s <= MOST_ALIVE_IN_TURNS * analysis->wall_s;

    /* Forking and reaping them costs their parents about as much again. */
    draft->seconds = (starting_s + fmin(parents_system_s, starting_s)) / at_once;
    draft->evidence.count = (int64_t)count;
    buffer_printf(&draft->message, "%s brief processes, such as %s, were started%s.",
                  units_count(count).text, commonest->comm, is_serial ? " one after another" : "");
    buffer_printf(&draft->advice,
                  "Do the work of the loop in one process%s. In a shell script each $(...), pipe "
                  "and command starts one: use the shell's built-ins, or one run of awk or Python.",
                  is_serial ? "; more CPUs cannot help" : "");
}
