#include "lib/profile/ending.h"

#include <signal.h>

#include "lib/util/clock.h"
#include "lib/util/text.h"

/* Slurm's signal reaches the nodes at different moments, and their clocks differ. A task that
 * failed this close to it may only have lost a peer. */
#define SIGNAL_SPREAD_US US_PER_S
/* A script that a step's failure ends does so within this time, which covers srun's summary. */
#define SCRIPT_REACTION_US (30 * US_PER_S)

enum {
    SIGNAL_EXIT_CODES = 128 /* a shell reports signal N as this plus N */
};

static void set_outcome(struct job *job, const char *outcome, const struct task_failure *failure)
{
    text_set(&job->outcome, outcome);
    text_set(&job->signal, failure ? failure->signal : NULL);
    job->failed_rank = failure ? failure->rank : NONE;
    job->failed_exit_code = failure ? failure->exit_code : NONE;
}

/* Where Slurm's controller gave no reason. A failure outranks a kill by Slurm, which is how srun
 * and MPI end the other tasks. */
static const char *outcome_on_nodes(const struct profile *profile)
{
    const struct ending_facts *facts = &profile->job.ending;

    if (facts->out_of_memory > 0)
        return "out_of_memory";
    if (known(facts->first_failure.time_us))
        return facts->first_failure.signal ? "signal" : "failed";
    if (known(facts->signalled_us) && !facts->slurm_state)
        return NULL;
    if (facts->killed > 0)
        return facts->may_be_mpi_abort > 0 ? "signal" : "cancelled";
    /* The tasks of a missing node may have failed. */
    return profile->job.exit_code == 0 && !text_equal(profile->state, "partial") ? "completed"
                                                                                 : NULL;
}

static void derive_from_nodes(struct profile *profile)
{
    /* All that is certain if Slurm killed every MPI rank before one could exit. */
    static const struct task_failure sigkill = {
        .rank = NONE, .signal = "SIGKILL", .exit_code = SIGNAL_EXIT_CODES + SIGKILL};
    const struct ending_facts *facts = &profile->job.ending;
    const struct task_failure *failure = &facts->first_failure;

    if (!facts->slurm_state || text_equal(facts->slurm_state, "running")) {
        const char *outcome = outcome_on_nodes(profile);
        bool is_only_sigkill = text_equal(outcome, "signal") && !known(failure->time_us);

        set_outcome(&profile->job, outcome, is_only_sigkill ? &sigkill : failure);
    } else if (text_equal(facts->slurm_state, "out_of_memory") ||
               failure->time_us < facts->signalled_us - SIGNAL_SPREAD_US) {
        set_outcome(&profile->job, facts->slurm_state, failure);
    } else {
        set_outcome(&profile->job, facts->slurm_state, NULL);
    }
}

static bool is_batch(const struct step_row *step)
{
    return text_equal(step->step, "batch");
}

/* A script exits with the status of its srun or mpirun. srun has one of its own, 1, for a step that
 * ran out of memory. A script that went on for long may have got the same code from a later
 * command, unless that code stands for a signal. */
static bool is_passed_on(const struct step_row *step, const struct step_row *batch)
{
    if (batch->exit_code <= SIGNAL_EXIT_CODES && known(step->end_us) &&
        batch->end_us > step->end_us + SCRIPT_REACTION_US)
        return false;
    return step->exit_code == batch->exit_code || step->failed_exit_code == batch->exit_code ||
           (text_equal(step->outcome, "out_of_memory") && batch->exit_code == 1);
}

/* The script's last step, if the script failed only because that did. */
static const struct step_row *cause_of_failure(const struct table *steps,
                                               const struct step_row *batch)
{
    const struct step_row *cause = NULL;
    /* Unless the script has its exit code, a rank below it may have lost a peer in that step. */
    bool is_own_signal = batch->signal && batch->failed_exit_code == batch->exit_code;

    if (!text_equal(batch->outcome, "failed") &&
        (!text_equal(batch->outcome, "signal") || is_own_signal))
        return batch;
    TABLE_FOR_EACH (const struct step_row, step, steps)
        if (step != batch && step->step && (!cause || step->end_us > cause->end_us))
            cause = step;
    return cause && outcome_is_bad(cause->outcome) && is_passed_on(cause, batch) ? cause : batch;
}

static bool is_worse(const struct step_row *step, const struct step_row *than)
{
    int order = outcome_order(step->outcome) - outcome_order(than->outcome);

    return order > 0 || (order == 0 && step->start_us < than->start_us);
}

/* NULL if none ended badly but one's outcome is unknown. */
static const struct step_row *worst_step(const struct table *steps)
{
    const struct step_row *worst = NULL;
    bool is_one_unknown = false;

    TABLE_FOR_EACH (const struct step_row, step, steps) {
        if (!step->outcome)
            is_one_unknown = true;
        else if (!worst || is_worse(step, worst))
            worst = step;
    }
    return is_one_unknown && !(worst && outcome_is_bad(worst->outcome)) ? NULL : worst;
}

static const struct step_row *deciding_step(const struct table *steps)
{
    const struct step_row *worst = worst_step(steps);

    TABLE_FOR_EACH (const struct step_row, batch, steps) {
        if (!is_batch(batch))
            continue;
        /* The node that failed may be the script's own. */
        if (!batch->outcome && worst && text_equal(worst->outcome, "node_failure"))
            return worst;
        return cause_of_failure(steps, batch);
    }
    return worst;
}

static void derive_from_steps(struct profile *profile)
{
    const struct step_row *step = deciding_step(&profile->steps);

    if (step)
        set_outcome(&profile->job, step->outcome,
                    &(struct task_failure){.rank = step->failed_rank,
                                           .signal = step->signal,
                                           .exit_code = step->failed_exit_code});
    else
        set_outcome(&profile->job, NULL, NULL);
}

void ending_derive(struct profile *profile)
{
    if (text_equal(profile->state, "running"))
        set_outcome(&profile->job, NULL, NULL);
    else if (profile->steps.rows)
        derive_from_steps(profile);
    else if (!record_is_null(ending_facts_columns, &profile->job.ending))
        derive_from_nodes(profile);
}
