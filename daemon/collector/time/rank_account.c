#include "daemon/collector/time/rank_account.h"

#include <stdio.h>
#include <sys/param.h>

#include "daemon/collector/time/caveats.h"
#include "lib/util/cpu_list.h"
#include "lib/util/text.h"

void rank_account_add(struct rank *rank, const struct process_time *time, int64_t total_cpu_ns)
{
    struct rank_account *account = rank_account(rank);

    process_merge_add(&account->processes, time, total_cpu_ns);
    account->start_us = value_min(account->start_us, time->span.from_us);
    account->reported_until_us = MAX(account->reported_until_us, time->span.to_us);
    account->has_reports = true;
}

/* A rank is placed where its busiest process is, rather than a wrapper that bound it. */
void rank_account_describe(const struct step *step, struct rank *rank, struct process *process,
                           int cpus)
{
    struct rank_account *account = rank_account(rank);
    const struct recent_reports *recent = &process_account(process)->recent;
    int64_t cpu_ns = process_account(process)->threads.cpu_ns;

    account->used_mpi_library |= recent->used_mpi_library;
    account->thread_count += known(process->end_us) ? 0 : recent->thread_count;
    rank->placement.threads =
        MAX(rank->placement.threads, MAX(account->thread_count, recent->thread_count));
    if (cpu_ns < account->busiest_cpu_ns)
        return;

    char *list = cpu_list_format(recent->cpu_mask, step_account(step)->machine_cpus);
    if (list)
        text_set(&rank->placement.cpu_list, list);
    free(list);
    rank->placement.has_thread_variable = process->lineage.has_thread_variable;
    account->cpus = cpus;
    memcpy(account->comm, process->comm, sizeof account->comm);
    account->busiest_cpu_ns = cpu_ns;
    account->is_static = recent->is_static;
}

struct time_span rank_account_open_span(struct rank *rank)
{
    const struct rank_account *account = rank_account(rank);

    return (struct time_span){MAX(account->counted_until_us, account->start_us),
                              account->reported_until_us};
}

/* A negative amount is sleep that turned out to be CPU time, which the scheduler counted late. */
static void add_to_series(struct step *step, const struct series_row *key, struct time_span span,
                          int64_t amount)
{
    struct series_row *row = profile_series(step->profile, key);

    if (amount > 0) {
        suspension_spread_around(&step_account(step)->suspension, &row->slots, span, amount);
        return;
    }
    series_take_back(&row->slots, -amount);
    if (series_total(&row->slots) <= 0)
        table_remove(&step->profile->series, row);
}

/* The column `compute_s` has the series `compute_us`, and so on. */
static void extend_series(struct step *step, const struct rank *rank, struct time_span span,
                          const struct time_split *gained)
{
    const struct step_account *account = step_account(step);

    COLUMNS_FOR_EACH (column, time_split_columns) {
        int64_t amount = *(const int64_t *)column_value(column, gained);
        char metric[32];

        if (!amount)
            continue;
        snprintf(metric, sizeof metric, "%.*sus", (int)strlen(column->name) - 1, column->name);
        add_to_series(step, &(struct series_row){.scope = "job", .rank = NONE, .metric = metric},
                      span, amount);
        if (rank != &account->script)
            add_to_series(step,
                          &(struct series_row){.scope = "rank",
                                               .launch = rank->key.launch,
                                               .rank = rank->key.number,
                                               .metric = metric},
                          span, amount);
    }
    table_bound(&step->profile->series);
}

void rank_account_extend(struct step *step, struct rank *rank, const struct busy_time *busy,
                         int64_t counted_us)
{
    struct rank_account *account = rank_account(rank);
    struct time_span span = rank_account_open_span(rank);

    account->counted_us += counted_us;

    struct time_split gained = split_extend(&rank->time, busy, account->counted_us);
    caveats_withdraw_mpi_share(rank);
    extend_series(step, rank, span, &gained);
    account->counted_until_us = span.to_us;
    account->thread_count = 0;
    account->has_reports = false;
}

void rank_account_end_interval(struct step *step, struct rank *rank)
{
    struct rank_account *account = rank_account(rank);
    struct time_span span = rank_account_open_span(rank);
    int64_t running_us = suspension_running_us(&step_account(step)->suspension, span);

    if (!account->has_reports)
        return;

    struct busy_time busy = process_merge_finish(&account->processes, running_us, account->cpus);
    spans_add(&step_account(step)->launches, span);
    value_add(&rank->suspended_us, span_length_us(span) - running_us);
    rank_account_extend(step, rank, &busy, running_us);
}
