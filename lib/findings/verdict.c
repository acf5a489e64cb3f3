/* The one line for a job on which no rule warns. Finding nothing proves little where little was
 * measured, so "healthy" has to be earned. Even that says only that the job was not kept waiting: a
 * busy CPU may be doing needless work. */
#include <string.h>

#include "lib/findings/rules.h"
#include "lib/util/alloc.h"

static const char *const needed_layers[] = {"time", "io", "net", "node"};

/* Fewer samples than this say nothing about where the time went. */
#define SHORTEST_RUN_S 1.0
#define LEAST_COMPUTE_SHARE 0.5
#define NOTABLE_WAIT_SHARE 0.05
/* Below this, the traced calls are too few to stand for the rest. */
#define LEAST_COVERAGE 0.5
#define MOST_LOST_EVENTS_PERCENT 1
#define NAMED_LIBRARIES 3
#define LEAST_LIBRARY_SHARE 0.05

static double compute_share(const struct profile *profile)
{
    const struct time_split *time = &profile->totals.time;

    return seconds_of_us(time->compute_us) / seconds_of_us(time_split_total_us(time));
}

static bool name_missing_layers(const struct profile *profile, struct buffer *out)
{
    const char *missing[ARRAY_SIZE(needed_layers)];
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(needed_layers); i++)
        if (!profile_has_layer(profile, needed_layers[i]) ||
            words_contain(&profile->quality.layers_off, needed_layers[i]))
            missing[count++] = needed_layers[i];
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i == 0 ? "the " : i + 1 < count ? ", " : " and ", missing[i]);
    if (count)
        buffer_printf(out, " layer%s not measured", count > 1 ? "s were" : " was");
    return count > 0;
}

static bool has_hidden_mpi(const struct profile *profile)
{
    return profile->quality.hidden_mpi > 0 || !known(profile->totals.time.mpi_us);
}

/* A time limit or a cancellation also leaves an exit code, which says less than the outcome. */
static bool name_ending(const char *what, const char *step, const char *outcome, int64_t exit_code,
                        struct buffer *out)
{
    if (exit_code > 0 && (!outcome || text_equal(outcome, "failed")))
        buffer_printf(out, "%s%s failed, with exit code %d", what, step, (int)exit_code);
    else if (outcome && !text_equal(outcome, "completed"))
        buffer_printf(out, "%s%s did not complete", what, step);
    return out->length > 0;
}

static bool name_failure(const struct profile *profile, struct buffer *out)
{
    if (name_ending("the job", "", profile->job.outcome, profile->job.exit_code, out))
        return true;
    /* A script may carry on after a step has crashed, and end well. */
    TABLE_FOR_EACH (const struct step_row, step, &profile->steps)
        if (name_ending(step->step ? "step " : "a step", step->step ? step->step : "",
                        step->outcome, step->exit_code, out))
            return true;
    return false;
}

static bool lost_many_events(const struct profile *profile)
{
    const struct counters *totals = &profile->totals.counters;
    double lost = (double)or_zero(profile->quality.lost_events);
    double counted = (double)or_zero(value_sum(totals->calls.syscalls, totals->net.tcp_events));

    return reaches_percent(lost, lost + counted, MOST_LOST_EVENTS_PERCENT);
}

/* Whether a flaw that is worth a finding could hide in the calls that were not traced. */
static bool has_untraced_file_time(const struct analysis *analysis)
{
    const struct time_split *time = &analysis->profile->totals.time;

    return analysis->profile->quality.hooks.syscall_coverage < LEAST_COVERAGE &&
           reaches_percent(seconds_of_us(time->file_io_us),
                           seconds_of_us(time_split_total_us(time)),
                           analysis->config->min_lost_percent);
}

static void name_costly_finding(const struct analysis *analysis, struct buffer *out)
{
    TABLE_FOR_EACH (const struct finding_row, finding, &analysis->profile->findings) {
        if (reaches_percent(finding->seconds_lost, analysis->wall_s,
                            analysis->config->critical_percent)) {
            buffer_printf(out, "what is noted here cost %s of the run",
                          units_percent(finding->seconds_lost / analysis->wall_s).text);
            return;
        }
    }
}

/* Leaves `doubt` empty if there is none. */
static void find_doubt(const struct analysis *analysis, struct buffer *doubt)
{
    const struct profile *profile = analysis->profile;

    if (name_failure(profile, doubt))
        return;
    if (!known(profile->job.id) && !profile_has_layer(profile, "time"))
        buffer_puts(doubt, "this input does not show where the time went");
    else if (name_missing_layers(profile, doubt))
        return;
    else if (analysis_uses_gpus(analysis))
        buffer_puts(doubt, "the use of its GPUs was not measured");
    else if (text_equal(profile->state, "running"))
        buffer_puts(doubt, "the job is still running");
    else if (text_equal(profile->state, "partial"))
        buffer_puts(doubt, "figures from some nodes are missing");
    else if (!known(profile->job.exit_code))
        buffer_puts(doubt, "how the job ended is not known");
    else if (!(analysis->wall_s >= SHORTEST_RUN_S) || isnan(compute_share(profile)))
        buffer_puts(doubt, "the run was too short to judge");
    else if (has_hidden_mpi(profile))
        buffer_puts(doubt, "waiting in MPI could not be told from computing");
    else if (compute_share(profile) < LEAST_COMPUTE_SHARE)
        buffer_printf(doubt, "computing took %s of the time",
                      units_percent(compute_share(profile)).text);
    else if (lost_many_events(profile))
        buffer_puts(doubt, "too many events were lost to judge");
    else if (has_untraced_file_time(analysis))
        buffer_puts(doubt, "too few of its file calls were traced to judge them");
    else if (profile->quality.hooks.uncounted_io.count)
        buffer_puts(doubt, "some of its file I/O was not counted");
    else
        name_costly_finding(analysis, doubt);
}

/* Waiting that is too little for any rule, or that fits none, is still named. */
static void describe_split(const struct profile *profile, struct buffer *out)
{
    const struct time_split *time = &profile->totals.time;
    const struct {
        int64_t us;
        const char *where;
    } waits[] = {{time->mpi_us, "in MPI"},
                 {time->file_io_us, "on files"},
                 {time->network_us, "on the network"},
                 {time->sleep_us, "asleep"},
                 {time->cpu_wait_us, "waiting for a CPU"}};
    size_t longest = 0;

    for (size_t i = 1; i < ARRAY_SIZE(waits); i++)
        if (waits[i].us > waits[longest].us)
            longest = i;

    double share = seconds_of_us(waits[longest].us) / seconds_of_us(time_split_total_us(time));
    bool waited = share >= NOTABLE_WAIT_SHARE;

    buffer_printf(out, "No %swaiting found: it computed for %s of the time",
                  waited || profile->findings.rows ? "serious cause of " : "",
                  units_percent(compute_share(profile)).text);
    if (waited)
        buffer_printf(out, ", and spent %s %s", units_percent(share).text, waits[longest].where);
    buffer_puts(out, ".");
}

/* The table is sorted, with the heaviest first. */
static void name_libraries(const struct profile *profile, struct buffer *out)
{
    double total_s = seconds_of_us(counters_cpu_us(&profile->totals.counters));
    int named = 0;

    TABLE_FOR_EACH (const struct library_row, library, &profile->libraries) {
        double share = seconds_of_us(library->cpu_us) / total_s;

        if (library->name && share >= LEAST_LIBRARY_SHARE && named < NAMED_LIBRARIES)
            buffer_printf(out, "%s%s (%s)", named++ ? ", " : " Its CPU time went to ",
                          text_equal(library->kind, "kernel") ? "the kernel" : library->name,
                          units_percent(share).text);
    }
    buffer_puts(out, named ? "; whether that code is efficient was not checked."
                           : " Whether its code is efficient was not checked.");
}

void verdict_add(const struct analysis *analysis, struct profile *profile)
{
    struct buffer doubt = {0}, message = {0};

    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings)
        if (!text_equal(finding->severity, "info"))
            return;
    find_doubt(analysis, &doubt);
    if (doubt.length) {
        buffer_printf(&message, "No verdict: %s.", doubt.data);
    } else {
        describe_split(profile, &message);
        name_libraries(profile, &message);
    }

    struct finding_row *verdict = profile_findings(
        profile, &(struct finding_row){.id = doubt.length ? "no_verdict" : "healthy"});
    text_set(&verdict->severity, "info");
    verdict->message = buffer_take(&message);
    buffer_free(&doubt);
}

bool findings_is_verdict(const char *id)
{
    return text_equal(id, "healthy") || text_equal(id, "no_verdict");
}

const struct finding_row *findings_verdict(const struct profile *profile)
{
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings)
        if (findings_is_verdict(finding->id))
            return finding;
    return NULL;
}
