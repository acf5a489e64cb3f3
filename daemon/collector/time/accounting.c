#include "daemon/collector/time/accounting.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/collector/time/caveats.h"
#include "daemon/collector/time/rank_account.h"
#include "daemon/collector/time/script.h"

static bool is_sibling(const struct step *step, const struct step *other)
{
    return other != step && step_account(other) &&
           other->request.key.uid == step->request.key.uid &&
           other->request.key.job_id == step->request.key.job_id;
}

void accounting_begin(struct step *step, struct step *steps)
{
    struct step_account *account = LAYER_STATE(step, LAYER_TIME) = xcalloc(1, sizeof *account);
    int configured_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

    account->machine_cpus = MIN(configured_cpus, 64 * CPU_MASK_WORDS);
    record_init(time_split_columns, &account->script.time);
    record_init(rank_placement_columns, &account->script.placement);
    account->oldest = step;
    for (struct step *other = steps; other; other = other->next)
        if (is_sibling(step, other))
            account->oldest = step_account(other)->oldest;
}

/* If it was its job's oldest step, the next oldest takes over the job's count of busy CPUs. */
void accounting_end(struct step *step, struct step *steps)
{
    struct step_account *account = step_account(step);
    struct step *next_oldest = NULL;

    for (struct step *other = steps; other && account->oldest == step; other = other->next) {
        if (is_sibling(step, other)) {
            step_account(other)->oldest = next_oldest = next_oldest ?: other;
            step_account(other)->oldest_since_us = step->tick_us;
        }
    }
    concurrency_clear(&account->concurrency);
    concurrency_clear(&account->job_concurrency);
    buffer_free(&account->launches);
    record_clear(rank_placement_columns, &account->script.placement);
    free(LAYER_STATE(&account->script, LAYER_TIME));
    free(account);
}

void accounting_add_sample(struct step *step, const struct cpu_sample *sample)
{
    struct process *process = step_find_process(step, sample->process);

    concurrency_add(&step_account(step)->concurrency, sample);
    concurrency_add(&step_account(step_account(step)->oldest)->job_concurrency, sample);
    if (process)
        process_account_add_sample(step, process, sample);
}

static void extend_concurrency(struct step *step)
{
    struct step_account *account = step_account(step);
    struct time_span interval = {step->previous_tick_us, step->tick_us};
    struct time_span as_oldest = {MAX(interval.from_us, account->oldest_since_us), interval.to_us};

    account->concurrency.covered_us += suspension_running_us(&account->suspension, interval);
    if (account->oldest == step)
        account->job_concurrency.covered_us +=
            suspension_running_us(&account->suspension, as_oldest);
}

bool accounting_tick(struct step *step)
{
    bool has_new_rank = false;

    suspension_fit_to_interval(&step_account(step)->suspension, step);
    for (struct process *process = step->processes; process; process = process->hh.next)
        process_account_end_interval(step, process);
    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next) {
        has_new_rank |= !known(rank_account(rank)->counted_until_us);
        rank_account_end_interval(step, rank);
    }
    script_end_interval(step);
    extend_concurrency(step);
    suspension_end_interval(&step_account(step)->suspension, step);
    return has_new_rank;
}

void accounting_forget_process(struct step *step, struct process *process)
{
    process_account_end_interval(step, process);
    free(LAYER_STATE(process, LAYER_TIME));
    LAYER_STATE(process, LAYER_TIME) = NULL;
}

void accounting_forget_rank(struct step *step, struct rank *rank)
{
    if (rank->is_wrapper) {
        script_absorb(step, rank);
    } else {
        rank_account_end_interval(step, rank);
        caveats_note_hidden_mpi(rank, step->profile);
    }
    free(LAYER_STATE(rank, LAYER_TIME));
    LAYER_STATE(rank, LAYER_TIME) = NULL;
}

void accounting_fill(struct step *step, struct profile *part)
{
    const struct step_account *account = step_account(step);

    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        caveats_note_hidden_mpi(rank, part);
    script_fill(step, part);
    caveats_note_doubtful_waits(step, part);
    concurrency_fill(&account->concurrency, &account->job_concurrency, part);
}
