/* How files were read and written: in what sizes, in what order, and how often. */
#include <string.h>

#include "lib/findings/file_format.h"
#include "lib/findings/rules.h"

static int64_t accesses(const struct file_use *use)
{
    return or_zero(value_sum(use->reads, use->writes));
}

static const struct histogram *latency_of(const struct file_use *use, enum call_kind kind)
{
    return kind == CALL_READ ? &use->read_latency_ns : &use->write_latency_ns;
}

/* The share of the time in reads or writes that a stream of the same bytes would not have needed.
 */
static double beyond_streaming(const struct analysis *analysis, double bytes, double ns)
{
    double streaming_ns = 1e9 * fmax(bytes, 0) / (double)analysis->config->streaming_bytes_per_s;

    return analysis->files.timed ? fmax(0, 1 - streaming_ns / ns) : 1;
}

/* Matches `calls` of a file's accesses, and their time beyond streaming. */
static struct file_match match_accesses(const struct analysis *analysis, const struct file_use *use,
                                        int64_t calls)
{
    double share = fmin(1, (double)calls / (double)accesses(use));
    double bytes = (double)or_zero(value_sum(use->read_bytes, use->write_bytes));

    return (struct file_match){
        .share[CALL_READ] = share * beyond_streaming(analysis, (double)use->read_bytes,
                                                     file_use_kind_ns(use, CALL_READ)),
        .share[CALL_WRITE] = share * beyond_streaming(analysis, (double)use->write_bytes,
                                                      file_use_kind_ns(use, CALL_WRITE)),
        .calls = calls,
        .bytes = (int64_t)fmin(share * bytes, 0x1p62),
    };
}

static bool is_pattern(const struct analysis *analysis, int64_t calls, int64_t of, double percent)
{
    return calls >= analysis->config->min_calls &&
           reaches_percent((double)calls, (double)of, percent);
}

static bool mostly_writes(const struct file_matches *matches)
{
    return matches->ns[CALL_WRITE] > matches->ns[CALL_READ];
}

/* Advice for the file's format, or else `plain`. */
static const char *advice_by_format(const struct file_matches *matches, const char *plain)
{
    switch (file_format_of(matches->worst->path)) {
    case FORMAT_HDF5:
        return "Use chunks of about 1 MiB, and read or write whole chunks at a time. In h5py that "
               "is "
               "chunks= of create_dataset, and rdcc_nbytes for a larger chunk cache.";
    case FORMAT_SQLITE:
        return mostly_writes(matches)
                   ? "Put many changes in one transaction. A larger PRAGMA cache_size helps too."
                   : "Give the database a larger cache (PRAGMA cache_size), and an index for each "
                     "query that runs often.";
    default:
        return plain;
    }
}

/* As in "210,000 random writes of 96 B to out/field.dat". */
static void describe(const struct file_matches *matches, const char *adjective, struct buffer *out)
{
    bool both = fmin(matches->ns[CALL_READ], matches->ns[CALL_WRITE]) > 0;
    bool writes = mostly_writes(matches);

    buffer_printf(out, "%s%s %s%s of %s %s ", at_least_if(matches->lower_bound),
                  units_count((double)matches->calls).text, adjective,
                  both     ? "reads and writes"
                  : writes ? "writes"
                           : "reads",
                  units_bytes((double)matches->bytes / (double)matches->calls).text,
                  both     ? "on"
                  : writes ? "to"
                           : "from");
    file_matches_name(matches, out);
    capitalise(out);
}

static struct file_match judge_rereading(const struct analysis *analysis,
                                         const struct file_row *file)
{
    const struct file_use *use = &file->use;
    /* What was written in between is new data, though it is in the same place. */
    int64_t bytes = or_zero(use->reread_bytes) - or_zero(use->write_bytes);

    if (!reaches_percent((double)bytes, (double)use->read_bytes, analysis->config->reread_percent))
        return (struct file_match){0};
    return (struct file_match){.share[CALL_READ] = (double)bytes / (double)use->read_bytes,
                               .calls = use->reads,
                               .bytes = bytes};
}

void check_rereading(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_rereading, draft);

    /* Without times, a header that is read twice must not pass for a problem. */
    if (!matches.worst || (!analysis->files.timed && matches.calls < analysis->config->min_calls))
        return;
    buffer_printf(&draft->message, "The same data was read again and again: %s%s from ",
                  at_least_if(matches.lower_bound), units_bytes((double)matches.bytes).text);
    file_matches_name(&matches, &draft->message);
    buffer_puts(&draft->message, " had been read before.");
    buffer_puts(&draft->advice,
                advice_by_format(&matches,
                                 "Read it once and keep it in memory. If it does not fit, copy "
                                 "it to the node's local disk first (sbcast, or cp to $TMPDIR)."));
}

/* Jumping about wastes the seeks too. */
static struct file_match match_jumps(const struct analysis *analysis, const struct file_use *use,
                                     int64_t calls)
{
    struct file_match match = match_accesses(analysis, use, calls);

    if (use->seeks > 0)
        match.share[CALL_METADATA] =
            (double)use->seeks / (double)file_use_kind_calls(use, CALL_METADATA);
    return match;
}

/* Darshan calls an access random when it goes back, which half of truly random ones do. */
static bool runs_backwards(const struct analysis *analysis, const struct file_use *use)
{
    return is_pattern(analysis, use->random, accesses(use), analysis->config->backward_percent);
}

static bool jumps_about(const struct analysis *analysis, const struct file_use *use)
{
    return is_pattern(analysis, use->random, accesses(use), analysis->config->random_percent);
}

static struct file_match judge_backward(const struct analysis *analysis,
                                        const struct file_row *file)
{
    const struct file_use *use = &file->use;

    return runs_backwards(analysis, use) ? match_jumps(analysis, use, use->random)
                                         : (struct file_match){0};
}

void check_backward_io(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_backward, draft);

    if (!matches.worst)
        return;
    describe(&matches, "", &draft->message);
    buffer_puts(&draft->message, " each went backwards in the file.");
    buffer_puts(&draft->advice,
                "Go through the file from front to back, in large blocks. Read-ahead and write "
                "buffering work only forwards; reorder the records in memory, and in Fortran avoid "
                "BACKSPACE and REWIND inside loops.");
}

static struct file_match judge_random(const struct analysis *analysis, const struct file_row *file)
{
    const struct file_use *use = &file->use;

    if (!jumps_about(analysis, use) || runs_backwards(analysis, use))
        return (struct file_match){0};
    return match_jumps(analysis, use, accesses(use) - or_zero(use->consecutive));
}

void check_random_io(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_random, draft);

    if (!matches.worst)
        return;
    describe(&matches, "random ", &draft->message);
    if (matches.worst->use.backward_seeks > 0)
        buffer_printf(&draft->message, ", with %s%s backward seeks",
                      at_least_if(matches.worst->row.lower_bound),
                      units_count((double)matches.worst->use.backward_seeks).text);
    buffer_puts(&draft->message, ".");
    buffer_puts(
        &draft->advice,
        advice_by_format(
            &matches,
            mostly_writes(&matches)
                ? "Put the data in order in memory, and write it from front to back. If it does "
                  "not "
                  "fit, write to the node's local disk ($TMPDIR) and copy the file afterwards."
                : "Sort the reads by offset, or load the file whole and pick from memory. If the "
                  "order must stay, work on a copy on the node's local disk ($TMPDIR)."));
}

/* Sizes and times are counted apart, so the small calls are taken to be the fastest ones. */
static double time_share_of_fastest(const struct histogram *latency, double share_of_calls)
{
    double wanted = share_of_calls * (double)latency->count;
    double fastest = 0, all = 0;

    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        double calls = (double)latency->bins[bin];

        fastest += ldexp(fmin(calls, wanted), bin);
        all += ldexp(calls, bin);
        wanted = fmax(0, wanted - calls);
    }
    return all > 0 ? fastest / all : share_of_calls;
}

static void match_small(const struct analysis *analysis, const struct file_use *use,
                        enum call_kind kind, struct file_match *match)
{
    const struct histogram *sizes = kind == CALL_READ ? &use->read_sizes : &use->write_sizes;
    int64_t calls = 0;
    double most_bytes = 0;

    for (int bin = 0; bin < SIZE_BINS - 1 && size_bin_ends[bin] <= analysis->config->small_bytes;
         bin++) {
        value_add(&calls, sizes->bins[bin]);
        most_bytes += (double)sizes->bins[bin] * (double)size_bin_ends[bin];
    }
    /* No buffer helps a file that is opened for one access, and one more to find its end. */
    if (!is_pattern(analysis, calls, sizes->count, analysis->config->small_percent) ||
        calls / 2 <= use->opens)
        return;

    double bytes = fmin(most_bytes, (double)histogram_sum(sizes));
    double share =
        time_share_of_fastest(latency_of(use, kind), (double)calls / (double)sizes->count);
    match->share[kind] =
        share * beyond_streaming(analysis, bytes, share * file_use_kind_ns(use, kind));
    if (match->share[kind] > 0) {
        value_add(&match->calls, calls);
        value_add(&match->bytes, (int64_t)fmin(bytes, 0x1p62));
    }
}

static struct file_match judge_small(const struct analysis *analysis, const struct file_row *file)
{
    struct file_match match = {0};

    if (jumps_about(analysis, &file->use))
        return match;
    match_small(analysis, &file->use, CALL_READ, &match);
    match_small(analysis, &file->use, CALL_WRITE, &match);
    /* Seeks and stats that come with each access go with it too. */
    if (match.calls > 0 && file_use_kind_calls(&file->use, CALL_METADATA) >= match.calls)
        match.share[CALL_METADATA] = (double)match.calls / (double)accesses(&file->use);
    return match;
}

/* No buffer can join accesses that have gaps between them. */
static bool is_strided(const struct file_row *file)
{
    const struct file_use *use = &file->use;
    /* Without the count, every gap is taken for a stride but the one that follows an open. */
    int64_t strided = known(file->strided) ? file->strided
                                           : or_zero(use->sequential) - or_zero(use->consecutive) -
                                                 or_zero(use->opens);

    return strided > accesses(use) / 2;
}

static const char *advice_on_interleaving(const struct file_matches *matches)
{
    return file_format_of(matches->worst->path) == FORMAT_HDF5
               ? "Change the layout so that each rank has one contiguous block: split the first "
                 "dimension, not the last. Collective I/O (H5Pset_dxpl_mpio) can join the ranks' "
                 "pieces instead, but not every MPI library does so."
               : "Change the layout so that each rank has one contiguous block of the file. "
                 "Collective MPI-IO (MPI_File_write_all, MPI_File_read_all) can join the ranks' "
                 "pieces instead, but not every MPI library does so.";
}

static const char *advice_on_strides(const struct file_matches *matches)
{
    return mostly_writes(matches)
               ? "Change the layout so that what is written together lies together. Or fill the "
                 "array in memory and write it whole."
               : "Read the whole range at once and pick from memory. Or change the layout so that "
                 "what is read together lies together.";
}

static const char *advice_on_buffers(const struct file_matches *matches)
{
    return advice_by_format(
        matches, mostly_writes(matches)
                     ? "Buffer them into writes of 1 MiB or more. Write whole arrays, do not flush "
                       "after each record, and enlarge the buffer: setvbuf in C, buffering= in "
                       "Python, GFORTRAN_UNFORMATTED_BUFFER_SIZE or FORT_BUFFERED in Fortran."
                     : "Read 1 MiB or more at a time. Read whole arrays, or enlarge the buffer: "
                       "setvbuf in C, buffering= in Python.");
}

/* HDF5 works longer on a tiny chunk or piece than the call that moves it takes. */
static double hdf5_overhead_s(const struct analysis *analysis, const struct file_matches *matches)
{
    enum {
        TINY_BYTES = 4096
    };
    double cpu_s = 0;

    if (file_format_of(matches->worst->path) != FORMAT_HDF5 ||
        matches->bytes / matches->calls > TINY_BYTES)
        return 0;
    TABLE_FOR_EACH (const struct library_row, library, &analysis->profile->libraries)
        if (library->name && strstr(library->name, "libhdf5"))
            cpu_s += seconds_of_us(or_zero(library->cpu_us));
    return cpu_s / analysis->parallelism;
}

void check_small_io(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_small, draft);

    if (!matches.worst)
        return;

    bool strided =
        is_strided(matches.worst) && file_format_of(matches.worst->path) != FORMAT_SQLITE;
    int64_t sharers = matches.worst->row.other ? 0 : file_sharers(analysis, matches.worst);
    draft->seconds += hdf5_overhead_s(analysis, &matches);
    describe(&matches, strided ? "small strided " : "small ", &draft->message);
    if (strided && sharers > 1)
        buffer_printf(&draft->message, ", which %s ranks share", units_count((double)sharers).text);
    buffer_puts(&draft->message, ".");
    buffer_puts(&draft->advice, !strided      ? advice_on_buffers(&matches)
                                : sharers > 1 ? advice_on_interleaving(&matches)
                                              : advice_on_strides(&matches));
}

/* Larger accesses cure that too, and padding such small ones would not. */
static bool is_small(const struct analysis *analysis, const struct file_row *file)
{
    const struct file_use *use = &file->use;

    return analysis_found(analysis, "small_io") &&
           value_sum(use->read_bytes, use->write_bytes) / value_max(accesses(use), 1) <=
               analysis->config->small_bytes;
}

/* Misalignment costs where ranks then contend for a block. Half of the excess is put down to it. */
static struct file_match judge_misaligned(const struct analysis *analysis,
                                          const struct file_row *file)
{
    const struct file_use *use = &file->use;

    if (file->row.other || file_sharers(analysis, file) < 2 || use->writes <= 0 ||
        is_small(analysis, file) ||
        !is_pattern(analysis, use->misaligned, accesses(use), analysis->config->misaligned_percent))
        return (struct file_match){0};

    struct file_match match = match_accesses(analysis, use, use->misaligned);
    match.share[CALL_READ] /= 2;
    match.share[CALL_WRITE] /= 2;
    return match;
}

void check_misaligned_io(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_misaligned, draft);

    if (!matches.worst)
        return;
    describe(&matches, "", &draft->message);
    buffer_printf(&draft->message, ", which %s ranks share, started off a block boundary.",
                  units_count((double)file_sharers(analysis, matches.worst)).text);
    buffer_puts(&draft->advice,
                "Pad each rank's part to a multiple of the block or stripe size. Collective MPI-IO "
                "(MPI_File_write_at_all) and H5Pset_alignment do it for you.");
}
