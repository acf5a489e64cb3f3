#include "daemon/collector/time/accounting.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/collector/time/concurrency.h"
#include "daemon/collector/time/split.h"
#include "lib/util/alloc.h"
#include "lib/util/cpu_list.h"
#include "lib/util/text.h"

enum {
    SHARES = sizeof(struct time_split) / sizeof(int64_t),
    /* Less than this is not worth a note about MPI. */
    NOTABLE_CPU_NS = 250 * 1000 * 1000,
    /* Nor are doubtful waits, unless they are also this part of all time. */
    NOTABLE_DIVISOR = 33,
};

struct process_book {
    struct process_clock clock;
    int64_t settled_us; /* up to when */
    int64_t lived_us, settled_cpu_ns;
    /* Since the last settlement. */
    bool has_news, used_mpi_library, is_static;
    int64_t threads;
    __u64 cpu_mask[CPU_MASK_WORDS];
};

struct rank_book {
    struct rank_clock clock;
    int64_t start_us, settled_us, reached_us;
    int64_t counted_us, cpu_ns; /* the time that its split covers, and its CPU time */
    int64_t threads;            /* of the processes that run at this tick */
    /* Of its busiest process, whose CPUs are given as the rank's. */
    int64_t busiest_cpu_ns;
    int cpus;
    char comm[COMM_BYTES];
    bool has_news, used_mpi_library, is_static;
};

struct step_book {
    struct sample_counts brief;
    int64_t doubtful_ns;
    /* The processes that are neither ranks nor launchers, kept like a rank. Their work always
     * counts. Their waits count only while no launch runs, since that is what they wait for. */
    struct rank script;
    struct buffer launches; /* the spans of ranks and launchers since the last tick */

    int64_t suspended_us;        /* up to the last tick */
    struct time_span suspension; /* since then */

    /* A job's oldest step on the node counts the CPUs that all of its steps keep busy. */
    struct concurrency concurrency, job_concurrency;
    struct step *oldest;
    int64_t oldest_since_us;
};

static struct step_book *book_of(const struct step *step)
{
    return LAYER_STATE(step, LAYER_TIME);
}

static struct process_book *process_book(struct process *process)
{
    struct process_book *book = LAYER_STATE(process, LAYER_TIME);

    if (!book)
        book = LAYER_STATE(process, LAYER_TIME) = xcalloc(1, sizeof *book);
    return book;
}

static struct rank_book *rank_book(struct rank *rank)
{
    struct rank_book *book = LAYER_STATE(rank, LAYER_TIME);

    if (!book) {
        book = LAYER_STATE(rank, LAYER_TIME) = xcalloc(1, sizeof *book);
        book->start_us = book->settled_us = NONE;
    }
    return book;
}

static bool is_sibling(const struct step *step, const struct step *other)
{
    return other != step && book_of(other) && other->request.key.uid == step->request.key.uid &&
           other->request.key.job_id == step->request.key.job_id;
}

void ledger_open(struct step *step, struct step *steps)
{
    struct step_book *book = LAYER_STATE(step, LAYER_TIME) = xcalloc(1, sizeof *book);

    record_init(time_split_columns, &book->script.time);
    record_init(rank_placement_columns, &book->script.placement);
    book->oldest = step;
    for (struct step *other = steps; other; other = other->next)
        if (is_sibling(step, other))
            book->oldest = book_of(other)->oldest;
}

void ledger_close(struct step *step, struct step *steps)
{
    struct step_book *book = book_of(step);
    struct step *heir = NULL;

    for (struct step *other = steps; other && book->oldest == step; other = other->next) {
        if (is_sibling(step, other)) {
            book_of(other)->oldest = heir = heir ? heir : other;
            book_of(other)->oldest_since_us = step->tick_us;
        }
    }
    concurrency_clear(&book->concurrency);
    concurrency_clear(&book->job_concurrency);
    buffer_free(&book->launches);
    record_clear(rank_placement_columns, &book->script.placement);
    free(LAYER_STATE(&book->script, LAYER_TIME));
    free(book);
}

/* Whose split the process is part of: its rank's or the script's. NULL for a launcher. */
static struct rank *owner_of(const struct step *step, const struct process *process)
{
    if (process->rank)
        return process->rank;
    return process->lineage.role == ROLE_WORK ? &book_of(step)->script : NULL;
}

void ledger_add_sample(struct step *step, const struct cpu_sample *sample)
{
    struct process *process = step_find_process(step, sample->process);

    concurrency_add(&book_of(step)->concurrency, sample);
    concurrency_add(&book_of(book_of(step)->oldest)->job_concurrency, sample);
    if (!process)
        return;

    struct rank *owner = owner_of(step, process);
    clocks_add_sample(&process_book(process)->clock, owner ? &rank_book(owner)->clock : NULL,
                      sample);
}

/* Several suspensions between two ticks are taken for one. */
void ledger_set_suspension(struct step *step, struct suspension suspension)
{
    struct step_book *book = book_of(step);

    book->suspension = (struct time_span){
        suspension.last_us - (suspension.total_us - book->suspended_us), suspension.last_us};
}

static int64_t suspended_in_us(const struct step *step, struct time_span span)
{
    return span_length_us(span_overlap(book_of(step)->suspension, span));
}

static int machine_cpus(void)
{
    static int count;

    if (!count)
        count = MIN((int)sysconf(_SC_NPROCESSORS_CONF), 64 * CPU_MASK_WORDS);
    return count;
}

static int count_cpus(const struct process_book *book)
{
    int count = 0;

    for (int word = 0; word < howmany(machine_cpus(), 64); word++)
        count += __builtin_popcountll(book->cpu_mask[word]);
    return MIN(count, machine_cpus());
}

/* A rank is placed where its busiest process is, rather than a wrapper that bound it. */
static void describe_rank(struct rank *rank, const struct process *process,
                          const struct process_book *news)
{
    struct rank_book *book = rank_book(rank);

    book->used_mpi_library |= news->used_mpi_library;
    book->threads += known(process->end_us) ? 0 : news->threads;
    rank->placement.threads = MAX(rank->placement.threads, MAX(book->threads, news->threads));
    if (news->clock.cpu_ns < book->busiest_cpu_ns)
        return;

    char *list = cpu_list_format(news->cpu_mask, machine_cpus());
    if (list)
        text_set(&rank->placement.cpu_list, list);
    free(list);
    rank->placement.has_thread_variable = process->lineage.has_thread_variable;
    book->cpus = count_cpus(news);
    memcpy(book->comm, process->comm, sizeof book->comm);
    book->busiest_cpu_ns = news->clock.cpu_ns;
    book->is_static = news->is_static;
}

static void add_to_owner(struct rank *owner, const struct process_time *time, int64_t total_cpu_ns)
{
    struct rank_book *book = rank_book(owner);

    rank_clock_add(&book->clock, time, total_cpu_ns);
    book->start_us = value_min(book->start_us, time->span.from_us);
    book->reached_us = MAX(book->reached_us, time->span.to_us);
    book->has_news = true;
}

static void settle_process(struct step *step, struct process *process, struct rank *owner,
                           int64_t until_us)
{
    struct process_book *book = process_book(process);
    int64_t from_us = MAX(book->settled_us, process->start_us);
    struct time_span span = {from_us, MAX(from_us, until_us)};
    int64_t suspended_us = suspended_in_us(step, span);

    /* A task has no report until it execs, and its time begins only then. */
    if (!book->has_news && (!span_length_us(span) || process->awaits_exec))
        return;

    struct process_time time = process_clock_settle(&book->clock, span, suspended_us,
                                                    count_cpus(book), &book_of(step)->brief);
    time.is_brief = known(process->end_us) || span.from_us == process->start_us;
    book->lived_us += span_length_us(span) - suspended_us;
    split_extend(&process->time, &time.busy, book->lived_us);
    record_merge(sleep_causes_columns, &process->asleep, &time.asleep);

    if (owner) {
        add_to_owner(owner, &time, book->clock.cpu_ns);
        rank_book(owner)->cpu_ns += book->clock.cpu_ns - book->settled_cpu_ns;
        describe_rank(owner, process, book);
    } else if (process->lineage.role == ROLE_LAUNCHER) {
        spans_add(&book_of(step)->launches,
                  (struct time_span){MAX(span.from_us, process->exec_us), span.to_us});
    }
    *book = (struct process_book){.clock = book->clock,
                                  .settled_us = span.to_us,
                                  .lived_us = book->lived_us,
                                  .settled_cpu_ns = book->clock.cpu_ns};
}

static void settle_until_now(struct step *step, struct process *process)
{
    settle_process(step, process, owner_of(step, process),
                   known(process->end_us) ? process->end_us : step->tick_us);
}

void ledger_add(struct step *step, struct process *process, const struct thread_report *report)
{
    if (process == step->remainder)
        return;

    struct process_book *book = process_book(process);
    process_clock_add(&book->clock, report, &book_of(step)->brief);
    book_of(step)->doubtful_ns += doubtful_wait_ns(report);
    book->has_news = true;
    book->used_mpi_library |= report->used_mpi_library && !report->is_before_exec;
    book->is_static |= report->is_static && !report->is_before_exec;
    book->threads = MAX(book->threads, report->threads);
    for (int i = 0; i < CPU_MASK_WORDS; i++)
        book->cpu_mask[i] |= report->cpu_mask[i];
    if (report->is_before_exec && !owner_of(step, process))
        settle_process(step, process, &book_of(step)->script, process->exec_us);
}

/* Even MPI_Init blocks or is sampled in the library, so a rank that never was has none. */
static bool may_hide_mpi(struct rank *rank)
{
    const struct rank_book *book = rank_book(rank);
    bool looks_like_mpi = book->is_static || rank->by_mpi_launcher || rank->time.mpi_us > 0;

    return rank->launch_size > 1 && looks_like_mpi && !book->used_mpi_library &&
           book->busiest_cpu_ns >= NOTABLE_CPU_NS;
}

/* A trace of MPI time is the launcher's, from before the exec. More was seen in a fabric's library.
 */
static void withdraw_mpi_share(struct time_split *time)
{
    if (time->mpi_us > time_split_total_us(time) / 100)
        return;
    time->compute_us += time->mpi_us;
    time->mpi_us = NONE;
}

/* The metric of the share in that place of a time_split. */
static const char *metric_name(size_t share)
{
    static char *names[SHARES];
    const char *column = time_split_columns()[share].name;

    if (!names[share])
        names[share] = xasprintf("%.*s_us", (int)(strlen(column) - strlen("_s")), column);
    return names[share];
}

/* Nothing happened while the step was suspended, so the amount goes to either side of that. */
static void spread(const struct step *step, struct series *series, struct time_span span,
                   int64_t amount)
{
    struct time_span stopped = span_overlap(book_of(step)->suspension, span);
    int64_t running_us = span_length_us(span) - span_length_us(stopped);

    if (!span_length_us(stopped) || !running_us) {
        series_spread(series, span.from_us, span.to_us, amount);
        return;
    }

    int64_t before = (int64_t)((__int128)amount * (stopped.from_us - span.from_us) / running_us);
    if (before)
        series_spread(series, span.from_us, stopped.from_us, before);
    if (amount > before)
        series_spread(series, stopped.to_us, span.to_us, amount - before);
}

static void extend_series(struct step *step, const struct rank *rank, struct time_span span,
                          const struct time_split *gained)
{
    for (size_t share = 0; share < SHARES; share++) {
        int64_t amount = *(const int64_t *)column_value(&time_split_columns()[share], gained);
        const char *metric = metric_name(share);

        if (amount)
            spread(step, profile_job_series(step->profile, metric), span, amount);
        if (amount && rank != &book_of(step)->script)
            spread(step,
                   profile_rank_series(step->profile, rank->key.launch, rank->key.number, metric),
                   span, amount);
    }
    table_bound(&step->profile->series);
}

static struct time_span unsettled_span(const struct rank_book *book)
{
    return (struct time_span){MAX(book->settled_us, book->start_us), book->reached_us};
}

static void settle_rank(struct step *step, struct rank *rank)
{
    struct step_book *step_book = book_of(step);
    struct rank_book *book = rank_book(rank);
    struct time_span span = unsettled_span(book);
    int64_t suspended_us = suspended_in_us(step, span);
    int64_t counted_us = span_length_us(span) - suspended_us;

    if (!book->has_news)
        return;

    struct busy_time busy = rank_clock_settle(&book->clock, counted_us, book->cpus);
    if (rank == &step_book->script) {
        int64_t launched_us = spans_take_cover_us(&step_book->launches, span);

        if (launched_us) {
            int64_t alone_us = MIN(counted_us, span_length_us(span) - launched_us);

            counted_us = MAX(alone_us, time_split_total_us(&busy.work));
            busy_time_limit(&busy, counted_us);
        }
    } else {
        spans_add(&step_book->launches, span);
    }
    book->counted_us += counted_us;
    value_add(&rank->suspended_us, suspended_us);

    struct time_split gained = split_extend(&rank->time, &busy, book->counted_us);
    if (may_hide_mpi(rank))
        withdraw_mpi_share(&rank->time);
    extend_series(step, rank, span, &gained);
    book->settled_us = span.to_us;
    book->threads = 0;
    book->has_news = false;
}

/* What a wrapper did while it passed for a rank becomes the script's. */
static void move_to_script(struct step *step, struct rank *wrapper)
{
    struct rank *script = &book_of(step)->script;
    struct rank_book *from = rank_book(wrapper), *into = rank_book(script);
    struct process_time unsettled = {.span = unsettled_span(from), .is_brief = true};

    record_merge(time_split_columns, &script->time, &wrapper->time);
    into->counted_us += from->counted_us;
    into->cpu_ns += from->cpu_ns;
    if (from->busiest_cpu_ns > into->busiest_cpu_ns) {
        record_copy(rank_placement_columns, &script->placement, &wrapper->placement);
        memcpy(into->comm, from->comm, sizeof into->comm);
        into->busiest_cpu_ns = from->busiest_cpu_ns;
    }
    if (!from->has_news)
        return;
    unsettled.busy = rank_clock_settle(&from->clock, span_length_us(unsettled.span), from->cpus);
    add_to_owner(script, &unsettled, 0);
}

static void close_interval(struct step *step)
{
    struct step_book *book = book_of(step);
    struct time_span interval = {step->previous_tick_us, step->tick_us};
    struct time_span as_oldest = {MAX(interval.from_us, book->oldest_since_us), interval.to_us};
    struct time_span stopped = span_overlap(book->suspension, interval);

    book->concurrency.covered_us += span_length_us(interval) - span_length_us(stopped);
    if (book->oldest == step)
        book->job_concurrency.covered_us +=
            span_length_us(as_oldest) - suspended_in_us(step, as_oldest);
    if (span_length_us(stopped))
        series_spread(profile_job_series(step->profile, "suspended_us"), stopped.from_us,
                      stopped.to_us, span_length_us(stopped));
    value_add(&step->profile->job.suspended_us, span_length_us(stopped));
    book->suspended_us += span_length_us(book->suspension);
    book->suspension = (struct time_span){0};
    buffer_free(&book->launches);
}

bool ledger_tick(struct step *step)
{
    struct time_span *suspension = &book_of(step)->suspension;
    bool has_new_rank = false;

    /* It is seen a sample late, and so may seem to reach back into the interval before. */
    if (span_length_us(*suspension) && suspension->from_us < step->previous_tick_us) {
        suspension->to_us += step->previous_tick_us - suspension->from_us;
        suspension->from_us = step->previous_tick_us;
    }
    suspension->to_us = MIN(suspension->to_us, step->tick_us);

    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        has_new_rank |= !known(rank_book(rank)->settled_us);
    for (struct process *process = step->processes; process; process = process->hh.next)
        settle_until_now(step, process);
    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        settle_rank(step, rank);
    settle_rank(step, &book_of(step)->script);
    close_interval(step);
    return has_new_rank;
}

void ledger_forget_process(struct step *step, struct process *process)
{
    if (process != step->remainder)
        settle_until_now(step, process);
    free(LAYER_STATE(process, LAYER_TIME));
    LAYER_STATE(process, LAYER_TIME) = NULL;
}

static void note_hidden_mpi(struct rank *rank, struct profile *profile)
{
    if (!may_hide_mpi(rank))
        return;
    profile->quality.hidden_mpi = true;
    words_add(&profile->quality.blind_spots,
              "Some ranks ran without an MPI library. If MPI is linked statically, its time "
              "cannot be told apart, and is counted as compute, network or kernel time.");
}

void ledger_forget_rank(struct step *step, struct rank *rank)
{
    if (rank->is_wrapper) {
        move_to_script(step, rank);
    } else {
        settle_rank(step, rank);
        note_hidden_mpi(rank, step->profile);
    }
    free(LAYER_STATE(rank, LAYER_TIME));
    LAYER_STATE(rank, LAYER_TIME) = NULL;
}

static void note_doubtful_waits(const struct step_book *book, struct profile *part)
{
    int64_t total_us = time_split_total_us(&part->totals.time);

    if (book->doubtful_ns >= NOTABLE_CPU_NS &&
        book->doubtful_ns / 1000 > total_us / NOTABLE_DIVISOR)
        words_add(&part->quality.blind_spots,
                  "Tasks on the node switched too often for each wait to be followed. Some time "
                  "that is counted as sleep or network may have gone on MPI, a GPU, sockets, "
                  "files or brief commands.");
}

static void fill_script(struct step *step, struct profile *part)
{
    struct rank *script = &book_of(step)->script;
    const struct rank_book *book = rank_book(script);

    if (!book->counted_us)
        return;

    struct script_row *row = profile_scripts(
        part, &(struct script_row){.step = step->request.key.step, .node = step->request.node});
    text_set(&row->comm, book->comm[0] ? book->comm : NULL);
    row->cpu_us = book->cpu_ns / 1000;
    row->time = script->time;
    record_copy(rank_placement_columns, &row->placement, &script->placement);
    record_merge(time_split_columns, &part->totals.time, &script->time);
}

void ledger_fill(struct step *step, struct profile *part)
{
    const struct step_book *book = book_of(step);

    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        note_hidden_mpi(rank, part);
    fill_script(step, part);
    note_doubtful_waits(book, part);
    concurrency_fill(&book->concurrency, &book->job_concurrency, part);
}
