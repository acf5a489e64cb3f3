#include "daemon/collector/time/script.h"

#include <sys/param.h>

#include "daemon/collector/time/rank_account.h"
#include "lib/util/text.h"

void script_end_interval(struct step *step)
{
    struct rank *script = &step_account(step)->script;
    struct rank_account *account = rank_account(script);
    struct time_span span = rank_account_open_span(script);
    int64_t counted_us = suspension_running_us(&step_account(step)->suspension, span);
    int64_t launched_us = spans_take_cover_us(&step_account(step)->launches, span);

    if (!account->has_reports)
        return;

    struct busy_time busy = process_merge_finish(&account->processes, counted_us, account->cpus);
    if (launched_us) {
        int64_t alone_us = MIN(counted_us, span_length_us(span) - launched_us);

        counted_us = MAX(alone_us, time_split_total_us(&busy.work));
        busy_time_limit(&busy, counted_us);
    }
    rank_account_extend(step, script, &busy, counted_us);
}

void script_absorb(struct step *step, struct rank *wrapper)
{
    struct rank *script = &step_account(step)->script;
    struct rank_account *from = rank_account(wrapper), *into = rank_account(script);
    struct process_time open = {.span = rank_account_open_span(wrapper), .is_brief = true};

    record_merge(time_split_columns, &script->time, &wrapper->time);
    into->counted_us += from->counted_us;
    into->cpu_ns += from->cpu_ns;
    if (from->busiest_cpu_ns > into->busiest_cpu_ns) {
        record_copy(rank_placement_columns, &script->placement, &wrapper->placement);
        memcpy(into->comm, from->comm, sizeof into->comm);
        into->busiest_cpu_ns = from->busiest_cpu_ns;
    }
    if (!from->has_reports)
        return;
    open.busy = process_merge_finish(&from->processes, span_length_us(open.span), from->cpus);
    rank_account_add(script, &open, 0);
}

void script_fill(struct step *step, struct profile *part)
{
    struct rank *script = &step_account(step)->script;
    const struct rank_account *account = rank_account(script);

    if (!account->counted_us)
        return;

    struct script_row *row = profile_scripts(
        part, &(struct script_row){.step = step->request.key.step, .node = step->request.node});
    text_set(&row->comm, account->comm[0] ? account->comm : NULL);
    row->cpu_us = account->cpu_ns / 1000;
    row->time = script->time;
    record_copy(rank_placement_columns, &row->placement, &script->placement);
    record_merge(time_split_columns, &part->totals.time, &script->time);
}
