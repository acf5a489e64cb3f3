#include "lib/findings/analysis.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/findings/launch.h"

/* Without launches, as in most imports, the time that processes were busy has to tell. */
static void measure_parallelism(struct analysis *analysis)
{
    const struct counters *totals = &analysis->profile->totals.counters;
    double launch_s = 0;
    double rank_s = 0;

    TABLE_FOR_EACH (const struct launch_row, launch, &analysis->profile->launches) {
        double seconds = fmax(launch_seconds(launch), 1e-6);

        launch_s += seconds;
        rank_s += seconds * (double)value_max(launch->size, 1);
    }
    double busy_s = fmax(seconds_of_us(counters_cpu_us(totals)),
                         (double)or_zero(totals->io.file_time_ns) / 1e9);

    analysis->launch_weight = launch_s > analysis->wall_s ? analysis->wall_s / launch_s : 1;
    analysis->parallelism = fmax(1, launch_s > 0 ? rank_s / launch_s / analysis->launch_weight
                                                 : busy_s / analysis->wall_s);
}

void analysis_init(struct analysis *analysis, const struct profile *profile,
                   const struct findings_config *config, const struct findings_context *context)
{
    int64_t duration_us = profile_duration_us(profile);

    *analysis = (struct analysis){.profile = profile, .config = config, .context = context};
    analysis->wall_s = analysis->unexplained_s = duration_us > 0 ? seconds_of_us(duration_us) : NAN;
    measure_parallelism(analysis);
    file_costs_init(&analysis->files, analysis);
}

void analysis_free(struct analysis *analysis)
{
    free(analysis->files.by_file);
}

const char *draft_offer(struct finding_draft *draft, const char *format, ...)
{
    char option[256];
    va_list arguments;
    size_t place = 0;

    va_start(arguments, format);
    vsnprintf(option, sizeof option, format, arguments);
    va_end(arguments);
    words_add(&draft->options, option);
    while (strcmp(draft->options.items[place], option) != 0)
        place++;
    return draft->options.items[place];
}

static const struct finding_row *finding_of(const struct analysis *analysis, const char *id)
{
    return table_find(&analysis->profile->findings, &(struct finding_row){.id = id});
}

bool analysis_found(const struct analysis *analysis, const char *id)
{
    return finding_of(analysis, id) != NULL;
}

double analysis_claimed_s(const struct analysis *analysis, const char *id)
{
    const struct finding_row *finding = finding_of(analysis, id);

    return finding ? fmax(finding->seconds_lost, 0) : 0;
}

bool analysis_uses_gpus(const struct analysis *analysis)
{
    enum {
        LEAST_WAIT_US = 100000
    };
    const struct time_split *time = &analysis->profile->totals.time;

    /* MPI's start-up passes through GPU libraries as it looks for devices. */
    return analysis->profile->job.gpus > 0 ||
           time->gpu_wait_us > value_max(LEAST_WAIT_US, time_split_total_us(time) / 100);
}

double cpu_demand_s(int64_t cpu_us, const struct time_split *time)
{
    double cpu_s = seconds_of_us(cpu_us);
    double wait_s = seconds_of_us(time->cpu_wait_us);
    /* A split is of wall-clock time, however many threads ran; CPU time is of them all. */
    double running_s = fmin(cpu_s, seconds_of_us(time_split_total_us(time)) - wait_s);

    return wait_s > 0 && running_s > 0 ? cpu_s * (1 + wait_s / running_s) : cpu_s;
}

static int64_t share_us(const struct time_split *time, size_t share)
{
    return *(const int64_t *)((const char *)time + share);
}

double analysis_script_copies(const struct analysis *analysis, const struct script_row *script)
{
    double copies = 0;

    TABLE_FOR_EACH (const struct script_row, other, &analysis->profile->scripts)
        copies += text_equal(other->step, script->step);
    return copies;
}

double analysis_share_s(const struct analysis *analysis, size_t share)
{
    int64_t ranks_us = share_us(&analysis->profile->totals.time, share);
    double scripts_s = 0;

    if (!known(ranks_us))
        return NAN;
    TABLE_FOR_EACH (const struct script_row, script, &analysis->profile->scripts) {
        int64_t own_us = script->row.other ? 0 : or_zero(share_us(&script->time, share));

        ranks_us = or_zero(ranks_us - own_us);
        scripts_s += seconds_of_us(own_us) / analysis_script_copies(analysis, script);
    }
    return seconds_of_us(ranks_us) / analysis->parallelism + scripts_s;
}

double analysis_unhindered(const struct analysis *analysis)
{
    const struct time_split *time = &analysis->profile->totals.time;

    return time->cpu_wait_us > 0 ? 1 - (double)time->cpu_wait_us / (double)time_split_total_us(time)
                                 : 1;
}
