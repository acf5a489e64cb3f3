#include "lib/render/ending.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

/* Other outcomes are printed by their own names. */
static const char *const outcome_words[][2] = {
    {"signal", "killed by a signal"},
    {"timeout", "time limit reached"},
    {"out_of_memory", "out of memory"},
    {"node_failure", "node failure"},
};

struct ending ending_of_job(const struct profile *profile)
{
    const struct job *job = &profile->job;

    /* The exit code of a job that runs is that of the steps which have ended. */
    if (text_equal(profile->state, "running"))
        return (struct ending){NULL, NULL, NONE, NONE, NONE, NONE};
    return (struct ending){job->outcome,          job->signal,      job->exit_code,
                           job->failed_exit_code, job->failed_rank, job->task_count};
}

static struct ending ending_of_step(const struct step_row *step)
{
    return (struct ending){step->outcome,          step->signal,      step->exit_code,
                           step->failed_exit_code, step->failed_rank, step->task_count};
}

bool ending_is_known(struct ending ending)
{
    return ending.outcome || known(ending.exit_code);
}

bool ending_is_failure(struct ending ending)
{
    return ending.outcome ? !text_equal(ending.outcome, "completed") : ending.exit_code > 0;
}

bool endings_differ(struct ending a, struct ending b)
{
    return a.outcome && b.outcome ? !text_equal(a.outcome, b.outcome)
                                  : ending_is_failure(a) != ending_is_failure(b);
}

/* Prefers the code of the first rank to fail. The job's code is the highest, often that of a rank
 * which was killed afterwards. */
static int64_t first_exit_code(struct ending ending)
{
    return known(ending.failed_exit_code) ? ending.failed_exit_code : ending.exit_code;
}

static bool names_a_rank(struct ending ending)
{
    return known(ending.failed_rank) && ending.task_count != 1;
}

static const char *outcome_text(const char *outcome)
{
    for (size_t i = 0; i < ARRAY_SIZE(outcome_words); i++)
        if (text_equal(outcome, outcome_words[i][0]))
            return outcome_words[i][1];
    return outcome;
}

void ending_append(struct ending ending, struct buffer *out)
{
    bool has_signal = text_equal(ending.outcome, "signal") && ending.signal;

    if (has_signal && names_a_rank(ending))
        buffer_printf(out, "%s in rank %lld", ending.signal, (long long)ending.failed_rank);
    else if (has_signal)
        buffer_printf(out, "killed by %s", ending.signal);
    else if (text_equal(ending.outcome, "failed") && first_exit_code(ending) > 0)
        buffer_printf(out, "failed with exit code %lld", (long long)first_exit_code(ending));
    else if (ending.outcome)
        buffer_puts(out, outcome_text(ending.outcome));
    else if (known(ending.exit_code))
        buffer_printf(out, "exit code %lld", (long long)ending.exit_code);
}

bool profile_has_failure(const struct profile *profile)
{
    TABLE_FOR_EACH (const struct step_row, step, &profile->steps)
        if (ending_is_failure(ending_of_step(step)))
            return true;
    return ending_is_failure(ending_of_job(profile));
}

/* A job that Slurm ended may have hung after a crash. */
static void append_with_first_rank(struct ending ending, struct buffer *out)
{
    bool is_by_task =
        text_equal(ending.outcome, "failed") || text_equal(ending.outcome, "out_of_memory");

    ending_append(ending, out);
    if (!ending_is_failure(ending) || text_equal(ending.outcome, "signal"))
        return;
    if (is_by_task && names_a_rank(ending)) {
        buffer_printf(out, " in rank %lld", (long long)ending.failed_rank);
    } else if (!is_by_task && ending.signal) {
        ending.outcome = "signal";
        buffer_puts(out, " (before that, ");
        ending_append(ending, out);
        buffer_puts(out, ")");
    } else if (names_a_rank(ending)) {
        buffer_printf(out, " (before that, rank %lld failed)", (long long)ending.failed_rank);
    }
}

/* Whether a step failed in another way than the job. The batch step is skipped, since its ending is
 * the job's. */
static bool failed_differently(const struct step_row *step, struct ending job)
{
    bool has_only_exit_code = !step->outcome || text_equal(step->outcome, "failed");

    return step->step && !text_equal(step->step, "batch") &&
           ending_is_failure(ending_of_step(step)) &&
           (!text_equal(step->outcome, job.outcome) ||
            (has_only_exit_code && first_exit_code(ending_of_step(step)) != first_exit_code(job)));
}

void phrase_ending(const struct profile *profile, struct buffer *out)
{
    struct ending job = ending_of_job(profile);
    const struct step_row *first = NULL;
    double count = 0;

    append_with_first_rank(job, out);
    TABLE_FOR_EACH (const struct step_row, step, &profile->steps) {
        if (!failed_differently(step, job))
            continue;
        count++;
        if (!first || step->end_us < first->end_us)
            first = step;
    }
    if (!first)
        return;
    if (ending_is_known(job))
        buffer_puts(out, ending_is_failure(job) ? "; " : ", but ");
    if (count > 1)
        buffer_printf(out, "%s steps failed, first ", units_count(count).text);
    buffer_printf(out, "step %s: ", first->step);
    append_with_first_rank(ending_of_step(first), out);
}
