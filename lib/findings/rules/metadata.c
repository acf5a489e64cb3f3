/* Calls that move no data: syncs, opens, stats and look-ups. */
#include "lib/findings/background.h"
#include "lib/findings/file_format.h"
#include "lib/findings/rules.h"

enum {
    STORM_OPENS_PER_RANK = 10, /* each of a thousand ranks may open a file once or twice */
    STATS_PER_USE = 3,
    FLOOD_OPENS_PER_FILE = 4,
    FLOOD_FILES_PER_DIRECTORY = 10, /* light directories are summed, so a sparse tree counts too */
};

static void say_count(int64_t count, bool lower_bound, const char *what, struct buffer *out)
{
    buffer_printf(out, "%s%s %s", at_least_if(lower_bound), units_count((double)count).text, what);
    capitalise(out);
}

static struct file_match judge_syncs(const struct analysis *analysis, const struct file_row *file)
{
    int64_t syncs = file->use.syncs;
    int64_t needed = file->row.other ? 0 : value_max(file->rank_count, 1);

    if (syncs < analysis->config->min_syncs || syncs <= 2 * needed)
        return (struct file_match){0};

    double share = 1 - (double)needed / (double)syncs;
    /* A database opens, reads and writes again for each commit, too. */
    double rest = file_format_of(file->path) == FORMAT_SQLITE ? share : 0;
    return (struct file_match){.share = {rest, rest, rest, [CALL_SYNC] = share}, .calls = syncs};
}

void check_fsync_storm(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_syncs, draft);

    if (!matches.worst)
        return;
    say_count(matches.calls, matches.lower_bound, "fsync calls on ", &draft->message);
    file_matches_name(&matches, &draft->message);
    buffer_puts(&draft->message, " each waited for the storage.");
    buffer_puts(
        &draft->advice,
        file_format_of(matches.worst->path) == FORMAT_SQLITE
            ? "Commit once for many rows, not for each. Put the loop inside one transaction."
            : "Sync once for each checkpoint, not for each record. Look for fsync, H5Fflush, "
              "nc_sync or a database commit inside a loop.");
}

static struct file_match judge_opens(const struct analysis *analysis, const struct file_row *file)
{
    int64_t opens = file->use.opens;
    int64_t users = value_max(value_max(file->rank_count, file->row.folded_rows), 1);

    if (opens < analysis->config->min_calls || opens / users < STORM_OPENS_PER_RANK)
        return (struct file_match){0};

    double share = 1 - (double)users / (double)opens;
    /* A file that stays open is buffered, which saves the one small write of each open as well. */
    bool is_appended = file->use.writes <= 2 * opens &&
                       file->use.write_bytes / opens <= analysis->config->small_bytes / 10;
    return (struct file_match){
        .share = {[CALL_METADATA] = share, [CALL_WRITE] = is_appended ? share : 0}, .calls = opens};
}

void check_open_close_storm(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_opens, draft);

    if (!matches.worst)
        return;
    say_count(matches.calls, matches.lower_bound, "opens and closes of ", &draft->message);
    file_matches_name(&matches, &draft->message);
    buffer_puts(&draft->message, ".");
    buffer_puts(
        &draft->advice,
        file_format_of(matches.worst->path) == FORMAT_SQLITE
            ? "Keep one connection to the database, and put the loop inside one transaction."
        : matches.worst->use.writes > 0
            ? "Collect the records and write them at once, or keep the file open outside the "
              "loop. On a shared file system every open is a request to its server."
            : "Open the file once, outside the loop, and keep it open. On a "
              "shared file system every open is a request to its server.");
}

static bool is_flooded(const struct directory_row *directory)
{
    return (directory->row.other || directory_is_data(directory)) &&
           data_share(&directory->use, directory->software_ns) > 0.5 &&
           directory->file_count >= FLOOD_FILES_PER_DIRECTORY && directory->use.opens > 0 &&
           !file_use_is_loading(&directory->use) &&
           directory->use.opens / directory->file_count <= FLOOD_OPENS_PER_FILE;
}

/* What fewer, larger files would not need: the metadata calls, and a transfer for each small file.
 */
static double flood_ns(const struct analysis *analysis, const struct directory_row *directory)
{
    const struct file_use *use = &directory->use;
    double ns = file_use_kind_ns(use, CALL_METADATA) * analysis->files.metadata_at_usual_speed;
    double calls = (double)file_use_kind_calls(use, CALL_METADATA);
    double transfers = (double)or_zero(value_sum(use->reads, use->writes));
    double bytes = (double)or_zero(value_sum(use->read_bytes, use->write_bytes));

    if (transfers <= 2 * (double)use->opens &&
        bytes <= (double)use->opens * (double)analysis->config->small_bytes) {
        ns += fmax(0, file_use_kind_ns(use, CALL_READ) + file_use_kind_ns(use, CALL_WRITE) -
                          1e9 * bytes / (double)analysis->config->streaming_bytes_per_s);
        calls += transfers;
    }
    return (ns + calls * analysis->files.call_ns) * data_share(use, directory->software_ns);
}

/* Most of a flood's files are folded away, so directories tell its size. */
void check_file_flood(struct analysis *analysis, struct finding_draft *draft)
{
    const struct directory_row *worst = NULL;
    double files = 0, lost_ns = 0, bytes = 0;

    TABLE_FOR_EACH (const struct directory_row, directory, &analysis->profile->directories) {
        if (!is_flooded(directory))
            continue;
        files += (double)directory->file_count;
        draft->lower_bound |= directory->row.lower_bound;
        lost_ns += flood_ns(analysis, directory);
        bytes += (double)or_zero(value_sum(directory->use.read_bytes, directory->use.write_bytes));
        if (!directory->row.other && (!worst || directory->file_count > worst->file_count))
            worst = directory;
    }
    if (!worst || !worst->path || files < (double)analysis->config->min_files)
        return;

    bool written = worst->use.write_bytes >= worst->use.read_bytes;
    draft->seconds = file_costs_claim(&analysis->files, lost_ns * analysis->files.wall_per_ns);
    draft->evidence.file = worst->path;
    draft->evidence.count = worst->file_count;
    buffer_printf(&draft->message, "%s%s files of %s on average were %s, %s of them in %s.",
                  at_least_if(draft->lower_bound), units_count(files).text,
                  units_bytes(bytes / files).text, written ? "written" : "read",
                  units_count((double)worst->file_count).text, path_tail(worst->path));
    capitalise(&draft->message);
    buffer_puts(&draft->advice,
                written
                    ? "Write a few large files, not one for each rank or step. MPI-IO, HDF5 and "
                      "NetCDF let all ranks share one; else write to $TMPDIR and tar the result."
                    : "Pack them into a few large files. Use tar, HDF5 or a container image, and "
                      "unpack to the node's local disk ($TMPDIR) if need be.");
}

static struct file_match judge_metadata(const struct analysis *analysis,
                                        const struct file_row *file)
{
    const struct file_use *use = &file->use;
    /* Libraries stat a file a few times as they open it, and some for each transfer. */
    int64_t stats =
        or_zero(use->stats) -
        STATS_PER_USE * or_zero(value_sum(use->opens, value_sum(use->reads, use->writes)));
    bool polled = stats >= analysis->config->min_calls &&
                  stats / value_max(file->rank_count, 1) >= STORM_OPENS_PER_RANK;
    bool long_in_all = (double)use->metadata_ns >= analysis->config->metadata_seconds * 1e9;

    if (file->row.other || !(polled || long_in_all))
        return (struct file_match){0};
    return (struct file_match){.share[CALL_METADATA] = 1,
                               .calls = file_use_kind_calls(use, CALL_METADATA)};
}

void check_metadata_time(struct analysis *analysis, struct finding_draft *draft)
{
    struct file_matches matches = file_costs_match(analysis, judge_metadata, draft);

    if (!matches.worst)
        return;
    say_count(matches.calls, matches.lower_bound, "stat, open, close and seek calls on ",
              &draft->message);
    file_matches_name(&matches, &draft->message);
    buffer_puts(&draft->message, " moved no data.");
    buffer_puts(
        &draft->advice,
        "Ask once and remember the answer. Do not poll a file to see whether it has changed, "
        "and let one rank ask for all.");
}

/* A database looks for its journal at each transaction. */
static bool is_explained(const struct analysis *analysis, const struct failed_lookup_row *lookup)
{
    return path_is_virtual(lookup->path) || file_format_of(lookup->path) == FORMAT_SQLITE ||
           (analysis_found(analysis, "repeated_startup") &&
            lookup->count < analysis->config->min_calls);
}

void check_failed_lookups(struct analysis *analysis, struct finding_draft *draft)
{
    const struct failed_lookup_row *worst = NULL;
    int64_t count = 0, time_ns = NONE;

    TABLE_FOR_EACH (const struct failed_lookup_row, lookup, &analysis->profile->failed_lookups) {
        if (is_explained(analysis, lookup))
            continue;
        value_add(&count, lookup->count);
        value_add(&time_ns, lookup->time_ns);
        draft->lower_bound |= lookup->row.lower_bound;
        if (lookup->path && (!worst || lookup->count > worst->count))
            worst = lookup;
    }
    if (!worst || count < analysis->config->min_calls)
        return;

    double seconds =
        (double)time_ns / 1e9 / analysis->parallelism * fmin(1, analysis->files.unseen);
    bool is_polled = worst->count > count / 2;
    /* In a log they are not part of the time on files, so they are not held to what is left. */
    draft->seconds = known(time_ns) ? seconds : NAN;
    file_costs_claim(&analysis->files, fmax(draft->seconds, 0));
    draft->evidence.file = worst->path;
    draft->evidence.count = count;
    say_count(count, draft->lower_bound, "look-ups of files failed", &draft->message);
    buffer_printf(&draft->message, ", %s %s (%s).", is_polled ? "most of them of" : "such as",
                  path_tail(worst->path), worst->error ? worst->error : "error");
    buffer_puts(
        &draft->advice,
        is_polled ? "Look for it once and remember the answer. If the job waits for it to appear, "
                    "pause between the attempts."
                  : "Shorten the search paths (LD_LIBRARY_PATH, PYTHONPATH, PATH), and put the "
                    "directory that has the files first. Unload modules that you do not need, or "
                    "run from a container image.");
}
