#include "daemon/collector/time/process_account.h"

#include <sys/param.h>

#include "daemon/collector/time/rank_account.h"

/* Whose split the process is part of: its rank's or the script's. NULL for a launcher. */
static struct rank *owner_of(const struct step *step, const struct process *process)
{
    if (process->rank)
        return process->rank;
    return process->lineage.role == ROLE_WORK ? &step_account(step)->script : NULL;
}

static int count_cpus(const __u64 *mask, int machine_cpus)
{
    int count = 0;

    for (int word = 0; word < howmany(machine_cpus, 64); word++)
        count += __builtin_popcountll(mask[word]);
    return MIN(count, machine_cpus);
}

static void count_until(struct step *step, struct process *process, struct rank *owner,
                        int64_t until_us)
{
    struct step_account *shared = step_account(step);
    struct process_account *account = process_account(process);
    int64_t from_us = MAX(account->counted_until_us, process->start_us);
    struct time_span span = {from_us, MAX(from_us, until_us)};
    int64_t running_us = suspension_running_us(&shared->suspension, span);

    /* A task has no report until it execs, and its time begins only then. */
    if (!account->recent.any && (!span_length_us(span) || process->awaits_exec))
        return;

    int cpus = count_cpus(account->recent.cpu_mask, shared->machine_cpus);
    struct process_time time =
        thread_merge_finish(&account->threads, span, running_us, cpus, &shared->brief);
    time.is_brief = known(process->end_us) || span.from_us == process->start_us;
    account->lived_us += running_us;
    split_extend(&process->time, &time.busy, account->lived_us);
    record_merge(sleep_causes_columns, &process->asleep, &time.asleep);

    if (owner) {
        rank_account_add(owner, &time, account->threads.cpu_ns);
        rank_account(owner)->cpu_ns += account->threads.cpu_ns - account->counted_cpu_ns;
        rank_account_describe(step, owner, process, cpus);
    } else if (process->lineage.role == ROLE_LAUNCHER) {
        spans_add(&shared->launches,
                  (struct time_span){MAX(span.from_us, process->exec_us), span.to_us});
    }
    account->counted_until_us = span.to_us;
    account->counted_cpu_ns = account->threads.cpu_ns;
    account->recent = (struct recent_reports){0};
}

void process_account_end_interval(struct step *step, struct process *process)
{
    if (process != step->remainder)
        count_until(step, process, owner_of(step, process),
                    known(process->end_us) ? process->end_us : step->tick_us);
}

void process_account_add_report(struct step *step, struct process *process,
                                const struct thread_report *report)
{
    if (process == step->remainder)
        return;

    struct recent_reports *recent = &process_account(process)->recent;
    thread_merge_add(&process_account(process)->threads, report, &step_account(step)->brief);
    step_account(step)->doubtful_ns += doubtful_wait_ns(report);
    recent->any = true;
    recent->used_mpi_library |= report->used_mpi_library && !report->is_before_exec;
    recent->is_static |= report->is_static && !report->is_before_exec;
    recent->thread_count = MAX(recent->thread_count, report->threads);
    for (int i = 0; i < CPU_MASK_WORDS; i++)
        recent->cpu_mask[i] |= report->cpu_mask[i];
    /* What a process did before it became a launcher, as with `exec mpirun`, is the script's. */
    if (report->is_before_exec && !owner_of(step, process))
        count_until(step, process, &step_account(step)->script, process->exec_us);
}

void process_account_add_sample(struct step *step, struct process *process,
                                const struct cpu_sample *sample)
{
    struct rank *owner = owner_of(step, process);

    merges_add_sample(&process_account(process)->threads,
                      owner ? &rank_account(owner)->processes : NULL, sample);
}
