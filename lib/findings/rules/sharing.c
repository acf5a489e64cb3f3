/* How the ranks divided the file I/O among themselves. */
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

/* Each rank must have read this much of a file for all to have read the same. */
#define WHOLE_FILE 0.8
/* Below this, a file's time is only that of whichever rank found it cold. */
#define LEAST_SHARED_BYTES (1 << 20)

static bool is_shared(const struct analysis *analysis, const struct file_row *file)
{
    return !file->row.other && file_sharers(analysis, file) >= 2 &&
           value_sum(file->use.read_bytes, file->use.write_bytes) >= LEAST_SHARED_BYTES;
}

static struct file_match match_transfers(const struct file_row *file, double share)
{
    const struct file_use *use = &file->use;

    return (struct file_match){.share = {[CALL_READ] = share, [CALL_WRITE] = share},
                               .calls = value_sum(use->reads, use->writes),
                               .bytes = value_sum(use->read_bytes, use->write_bytes)};
}

static struct file_match judge_same_read(const struct analysis *analysis,
                                         const struct file_row *file)
{
    double ranks = (double)file->rank_count;
    double first_reads = (double)(file->use.read_bytes - or_zero(file->use.reread_bytes));

    if (!analysis->files.timed || !is_shared(analysis, file) || file->size_bytes <= 0 ||
        first_reads < WHOLE_FILE * ranks * (double)file->size_bytes)
        return (struct file_match){0};
    return (struct file_match){.share[CALL_READ] = 1 - 1 / (double)file_sharers(analysis, file),
                               .calls = file->use.reads,
                               .bytes = file->use.read_bytes};
}

void check_same_file_read(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_same_read, draft);

    if (!matches.worst)
        return;
    buffer_printf(&draft->message, "%s ranks each read all of ",
                  units_count((double)file_sharers(analysis, matches.worst)).text);
    file_matches_name(&matches, &draft->message);
    buffer_printf(&draft->message, ", %s%s in total.", at_least_if(matches.lower_bound),
                  units_bytes((double)matches.bytes).text);
    buffer_puts(&draft->advice, "Let one rank read it and pass it on with MPI_Bcast. Without "
                                "changing the code, copy it to each node first with sbcast.");
}

static const struct rank_row *busiest_rank(const struct analysis *analysis,
                                           const struct launch_row *launch)
{
    LAUNCH_FOR_EACH_RANK (rank, single_ranks(analysis->profile), launch) {
        const struct io_counters *io = &rank->counters.io;

        if (value_sum(io->file_read_bytes, io->file_write_bytes) == launch->file_bytes.max)
            return rank;
    }
    return NULL;
}

/* Every rank reads a little as it starts, which in a large job would outweigh the one at work. */
static double share_of_busiest(const struct histogram *bytes)
{
    double beyond_least = (double)bytes->sum - (double)bytes->min * (double)(bytes->count - 1);

    return (double)bytes->max / beyond_least;
}

static double one_rank_loss_s(const struct analysis *analysis, const struct launch_row *launch)
{
    const struct histogram *bytes = &launch->file_bytes;
    const struct rank_row *rank;

    if (bytes->count < 2 || bytes->max < 10 * (double)bytes->min ||
        !reaches_percent(share_of_busiest(bytes), 1, analysis->config->one_rank_percent) ||
        !(rank = busiest_rank(analysis, launch)))
        return 0;
    return (double)rank->counters.io.file_time_ns / 1e9 * analysis->files.unseen *
           (1 - 1 / (double)bytes->count);
}

void check_one_rank_io(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_costs *costs = &analysis->files;
    double seconds;
    const struct launch_row *launch = launches_worst(analysis, one_rank_loss_s, &seconds);

    if (!launch || !costs->timed)
        return;

    const struct rank_row *rank = busiest_rank(analysis, launch);
    const struct quality *quality = &analysis->profile->quality;

    draft->lower_bound =
        rank->row.lower_bound || quality->hooks.syscall_coverage < 1 || quality->lost_events > 0;
    /* Once its calls are mended, only the rest of its time is there to share out. */
    draft->seconds = file_costs_claim(costs, seconds * costs->wall_left_s / costs->wall_s);
    draft->evidence.launch = rank->launch;
    draft->evidence.rank = rank->rank;
    draft->evidence.node = rank->node;
    draft->evidence.bytes = launch->file_bytes.max;
    for (size_t i = 0; i < costs->count && !draft->evidence.file; i++) {
        const struct file_row *file = costs->by_file[i].file;

        if (file->slowest_rank.rank == rank->rank &&
            text_equal(file->slowest_rank.launch, rank->launch))
            draft->evidence.file = file->path;
    }
    buffer_printf(&draft->message, "Rank %lld", (long long)rank->rank);
    launch_name(analysis, launch, &draft->message);
    buffer_printf(&draft->message, " does the file I/O for all %s ranks: %s%s.",
                  units_count((double)launch->file_bytes.count).text,
                  at_least_if(draft->lower_bound),
                  units_bytes((double)launch->file_bytes.max).text);
    buffer_puts(&draft->advice, "Let each rank read and write its own part. MPI-IO "
                                "(MPI_File_write_at_all) and parallel HDF5 keep it one file.");
}

/* Ranks of different launches are not compared with each other. */
static bool is_shared_in_one_launch(const struct analysis *analysis, const struct file_row *file)
{
    return is_shared(analysis, file) && file_sharers(analysis, file) == file->rank_count;
}

/* By how much the average rank falls short of the slowest one, from 0 to 1. */
static double shortfall(const struct file_row *file, int64_t total, int64_t of_slowest)
{
    if (of_slowest <= 0 || !known(total))
        return 0;
    return 1 - (double)total / (double)file->rank_count / (double)of_slowest;
}

static double time_shortfall(const struct file_row *file)
{
    return shortfall(file, file_use_time_ns(&file->use), file->slowest_rank.time_ns);
}

static bool has_uneven_bytes(const struct analysis *analysis, const struct file_row *file)
{
    int64_t bytes = value_sum(file->use.read_bytes, file->use.write_bytes);

    return reaches_percent(shortfall(file, bytes, file->slowest_rank.bytes), 1,
                           analysis->config->io_imbalance_percent);
}

static struct file_match judge_uneven(const struct analysis *analysis, const struct file_row *file)
{
    if (!is_shared_in_one_launch(analysis, file) || !has_uneven_bytes(analysis, file) ||
        analysis_found(analysis, "one_rank_io"))
        return (struct file_match){0};
    return match_transfers(file, time_shortfall(file));
}

void check_io_imbalance(struct analysis *analysis, struct finding_draft *draft)
{
    const struct file_row *file = file_costs_match(analysis, judge_uneven, draft).worst;

    if (!file)
        return;
    double mean_bytes =
        (double)value_sum(file->use.read_bytes, file->use.write_bytes) / (double)file->rank_count;
    buffer_printf(&draft->message, "Rank %lld moves %s%s of %s, %s the average of its %s ranks.",
                  (long long)file->slowest_rank.rank, at_least_if(file->row.lower_bound),
                  units_bytes((double)file->slowest_rank.bytes).text, path_tail(file->path),
                  units_factor((double)file->slowest_rank.bytes / mean_bytes).text,
                  units_count((double)file->rank_count).text);
    buffer_puts(&draft->advice, "Give the ranks equal parts of the file. Collective MPI-IO "
                                "evens them out for you.");
}

static struct file_match judge_straggler(const struct analysis *analysis,
                                         const struct file_row *file)
{
    if (!is_shared_in_one_launch(analysis, file) || has_uneven_bytes(analysis, file) ||
        !reaches_percent(time_shortfall(file), 1, analysis->config->io_straggler_percent))
        return (struct file_match){0};
    return match_transfers(file, time_shortfall(file));
}

void check_io_straggler(struct analysis *analysis, struct finding_draft *draft)
{
    const struct file_row *file = file_costs_match(analysis, judge_straggler, draft).worst;

    if (!file)
        return;
    buffer_printf(
        &draft->message,
        "Rank %lld spends %s as long on %s as the average rank, for a like amount of data.",
        (long long)file->slowest_rank.rank, units_factor(1 / (1 - time_shortfall(file))).text,
        path_tail(file->path));
    buffer_printf(
        &draft->advice,
        "Use collective MPI-IO%s. If it is the same node each time, tell your support team.",
        text_equal(file->fs_type, "lustre") ? ", and stripe the file more widely (lfs setstripe -c)"
                                            : ", or a file for each rank");
}
