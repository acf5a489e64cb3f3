#include "daemon/collector/time/ledger.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/collector/time/cpu_list.h"
#include "daemon/collector/time/split.h"
#include "lib/util/alloc.h"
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
    /* Since the last settlement. */
    bool has_news, used_mpi_library, is_static;
    int64_t threads;
    __u64 cpu_mask[CPU_MASK_WORDS];
};

struct rank_book {
    struct rank_clock clock;
    int64_t start_us, settled_us, reached_us;
    int64_t threads;        /* of the processes that run at this tick */
    int64_t busiest_cpu_ns; /* of the process whose CPUs are given as the rank's */
    bool has_news, used_mpi_library, is_static;
};

struct step_book {
    struct sample_counts brief;
    int64_t doubtful_ns;
    /* A step that has no ranks and launches none, such as a batch script that runs a serial
     * program, stands in the totals as one rank. */
    bool launches;
    struct rank_book script;
    struct time_split script_time;
    struct series script_series[SHARES];
};

static const struct rank_book new_rank_book = {.start_us = NONE, .settled_us = NONE};

static struct step_book *book_of(const struct step *step)
{
    return LAYER_STATE(step, &time_layer);
}

static struct process_book *process_book(struct process *process)
{
    struct process_book *book = LAYER_STATE(process, &time_layer);

    if (!book) {
        book = LAYER_STATE(process, &time_layer) = xcalloc(1, sizeof *book);
        book->settled_us = process->start_us;
    }
    return book;
}

static struct rank_book *rank_book(struct rank *rank)
{
    struct rank_book *book = LAYER_STATE(rank, &time_layer);

    if (!book) {
        book = LAYER_STATE(rank, &time_layer) = xcalloc(1, sizeof *book);
        *book = new_rank_book;
    }
    return book;
}

void ledger_open(struct step *step)
{
    struct step_book *book = LAYER_STATE(step, &time_layer) = xcalloc(1, sizeof *book);

    book->script = new_rank_book;
}

void ledger_close(struct step *step)
{
    free(book_of(step));
}

void ledger_add(struct step *step, struct process *process, const struct thread_report *report)
{
    if (process == step->remainder)
        return;

    struct process_book *book = process_book(process);
    process_clock_add(&book->clock, report, &book_of(step)->brief);
    book_of(step)->doubtful_ns += doubtful_wait_ns(report);
    book->has_news = true;
    book->used_mpi_library |= report->used_mpi_library;
    book->is_static |= report->is_static;
    book->threads = MAX(book->threads, report->threads);
    for (int i = 0; i < CPU_MASK_WORDS; i++)
        book->cpu_mask[i] |= report->cpu_mask[i];
}

/* A rank is placed where its busiest process is, rather than a wrapper that bound it. */
static void describe_rank(struct rank *rank, const struct process *process,
                          const struct process_book *news)
{
    static int cpu_count;
    struct rank_book *book = rank_book(rank);

    book->used_mpi_library |= news->used_mpi_library;
    book->threads += known(process->end_us) ? 0 : news->threads;
    rank->placement.threads = MAX(rank->placement.threads, MAX(book->threads, news->threads));
    if (news->clock.cpu_ns < book->busiest_cpu_ns)
        return;
    if (!cpu_count)
        cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);

    char *list = cpu_list_format(news->cpu_mask, cpu_count);
    if (list)
        text_set(&rank->placement.cpu_list, list);
    free(list);
    book->busiest_cpu_ns = news->clock.cpu_ns;
    book->is_static = news->is_static;
}

static void settle_process(struct step *step, struct process *process, int64_t now_us)
{
    struct process_book *book = process_book(process);
    int64_t until_us = MAX(book->settled_us, known(process->end_us) ? process->end_us : now_us);

    if (!book->has_news && until_us == book->settled_us)
        return;

    bool is_brief = known(process->end_us) || book->settled_us == process->start_us;
    struct busy_time busy =
        process_clock_settle(&book->clock, until_us - book->settled_us, &book_of(step)->brief);
    split_extend(&process->time, &busy, until_us - process->start_us);

    struct rank_book *owner = process->rank ? rank_book(process->rank) : &book_of(step)->script;
    rank_clock_add(&owner->clock, &busy, book->clock.cpu_ns, is_brief);
    owner->start_us = value_min(owner->start_us, process->start_us);
    owner->reached_us = MAX(owner->reached_us, until_us);
    owner->has_news = true;
    if (process->rank)
        describe_rank(process->rank, process, book);
    book_of(step)->launches |= process->rank || strcmp(process->comm, "srun") == 0;
    *book = (struct process_book){.clock = book->clock, .settled_us = until_us};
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

/* `rank` is NULL for the script. */
static void settle_rank(struct step *step, struct rank *rank)
{
    struct step_book *step_book = book_of(step);
    struct rank_book *book = rank ? rank_book(rank) : &step_book->script;
    int64_t from_us = MAX(book->settled_us, book->start_us), to_us = book->reached_us;

    if (!book->has_news)
        return;

    struct busy_time busy = rank_clock_settle(&book->clock, to_us - from_us);
    struct time_split gained =
        split_extend(rank ? &rank->time : &step_book->script_time, &busy, to_us - book->start_us);
    if (rank && may_hide_mpi(rank))
        withdraw_mpi_share(&rank->time);
    book->settled_us = to_us;
    book->threads = 0;
    book->has_news = false;

    for (size_t share = 0; share < SHARES; share++) {
        int64_t amount = *(int64_t *)column_value(&time_split_columns()[share], &gained);
        const char *metric = metric_name(share);

        if (amount && !rank)
            series_spread(&step_book->script_series[share], from_us, to_us, amount);
        if (!amount || !rank)
            continue;
        series_spread(profile_job_series(step->profile, metric), from_us, to_us, amount);
        series_spread(
            profile_rank_series(step->profile, rank->key.launch, rank->key.number, metric), from_us,
            to_us, amount);
    }
    table_bound(&step->profile->series);
}

bool ledger_tick(struct step *step)
{
    bool has_new_rank = false;

    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        has_new_rank |= !known(rank_book(rank)->settled_us);
    for (struct process *process = step->processes; process; process = process->hh.next)
        settle_process(step, process, step->tick_us);
    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        settle_rank(step, rank);
    settle_rank(step, NULL);
    return has_new_rank;
}

void ledger_forget_process(struct step *step, struct process *process)
{
    if (process != step->remainder)
        settle_process(step, process, step->tick_us);
    free(LAYER_STATE(process, &time_layer));
    LAYER_STATE(process, &time_layer) = NULL;
}

static void note_hidden_mpi(struct rank *rank, struct profile *profile)
{
    if (may_hide_mpi(rank))
        words_add(&profile->quality.blind_spots,
                  "Some ranks ran without an MPI library. If MPI is linked statically, its time "
                  "cannot be told apart, and is counted as compute, network or kernel time.");
}

void ledger_forget_rank(struct step *step, struct rank *rank)
{
    settle_rank(step, rank);
    note_hidden_mpi(rank, step->profile);
    free(LAYER_STATE(rank, &time_layer));
    LAYER_STATE(rank, &time_layer) = NULL;
}

static void note_doubtful_waits(const struct step_book *book, struct profile *part)
{
    int64_t total_us =
        time_split_total_us(book->launches ? &part->totals.time : &book->script_time);

    if (book->doubtful_ns >= NOTABLE_CPU_NS &&
        book->doubtful_ns / 1000 > total_us / NOTABLE_DIVISOR)
        words_add(&part->quality.blind_spots,
                  "Tasks on the node switched too often for each wait to be followed. Some time "
                  "that is counted as sleep or network may have gone on MPI, a GPU, sockets, "
                  "files or brief commands.");
}

void ledger_fill(struct step *step, struct profile *part)
{
    const struct step_book *book = book_of(step);

    for (struct rank *rank = step->ranks; rank; rank = rank->hh.next)
        note_hidden_mpi(rank, part);
    note_doubtful_waits(book, part);
    if (book->launches)
        return;
    record_merge(time_split_columns, &part->totals.time, &book->script_time);
    for (size_t share = 0; share < SHARES; share++)
        if (book->script_series[share].length)
            series_merge(profile_job_series(part, metric_name(share)), &book->script_series[share]);
}
