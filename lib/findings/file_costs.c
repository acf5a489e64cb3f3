#include "lib/findings/file_costs.h"

#include "lib/findings/analysis.h"
#include "lib/findings/background.h"
#include "lib/findings/launch.h"
#include "lib/util/alloc.h"

/* Heavy files come first. One that cost less than this share of the worst is not worth naming. */
#define TRIFLE 0.005
/* The time that one of the sampler's samples stands for, at its usual rate. */
#define SAMPLE_S 0.02

/* A launch waits for its slowest rank. */
static double launch_io_s(const struct analysis *analysis, const struct launch_row *launch,
                          double unseen)
{
    double slowest_s = 0;

    LAUNCH_FOR_EACH_RANK (rank, &analysis->profile->ranks, launch)
        slowest_s = fmax(slowest_s, rank_mean(rank, rank->counters.io.file_time_ns) / 1e9);
    LAUNCH_FOR_EACH_RANK (rank, &analysis->profile->rank_outliers, launch)
        slowest_s = fmax(slowest_s, rank_mean(rank, rank->counters.io.file_time_ns) / 1e9);
    return fmin(slowest_s * unseen, launch_seconds(launch)) * analysis->launch_weight;
}

static double run_io_s(const struct analysis *analysis, double traced_ns, double unseen)
{
    double wall_s = 0;
    double ranks_ns = 0;

    TABLE_FOR_EACH (const struct launch_row, launch, &analysis->profile->launches)
        wall_s += launch_io_s(analysis, launch, unseen);
    TABLE_FOR_EACH (const struct rank_row, rank, &analysis->profile->ranks)
        ranks_ns += (double)or_zero(rank->counters.io.file_time_ns);

    /* What no rank did, a script did: one thing after another, if there were launches at all. */
    double others_s = fmax(0, traced_ns - ranks_ns) / 1e9 * unseen;
    return fmin(wall_s + others_s / (ranks_ns > 0 ? 1 : analysis->parallelism), analysis->wall_s);
}

/* The time split does not count /proc and /sys as files. */
static double virtual_ns(const struct profile *profile)
{
    double ns = 0;

    TABLE_FOR_EACH (const struct mount_row, mount, &profile->mounts)
        if (path_is_virtual(mount->mount))
            ns += (double)or_zero(file_use_time_ns(&mount->use));
    return ns;
}

/* The sampler saw the calls that the hooks missed, and those are taken to be like the rest. Nor can
 * the calls have taken longer than it saw, give or take its noise: threads make theirs side by
 * side, and times from some sources include waits for a CPU. */
static double correction(const struct profile *profile, double traced_ns)
{
    double traced_s = (traced_ns - virtual_ns(profile)) / 1e9;
    double sampled_s = seconds_of_us(profile->totals.time.file_io_us);
    double noise_s = sqrt((sampled_s + SAMPLE_S) * SAMPLE_S);

    if (isnan(sampled_s) || traced_s <= 0)
        return 1;
    if (sampled_s > traced_s && profile->quality.hooks.syscall_coverage < 1)
        return sampled_s / traced_s;
    return traced_s > sampled_s + 2 * noise_s ? fmax(sampled_s, SAMPLE_S) / traced_s : 1;
}

double data_share(const struct file_use *use, int64_t software_ns)
{
    return software_ns > 0 ? fmax(0, 1 - (double)software_ns / (double)file_use_time_ns(use)) : 1;
}

/* No pattern is held against software, whose way of loading is not the owner's to change. */
static void add_file(struct file_costs *costs, const struct file_row *file)
{
    double share = file->row.other ? data_share(&file->use, file->software_ns) : 1;

    if (file->row.other ? share > 0.5 : file_is_data(file) && !file_use_is_loading(&file->use))
        costs->by_file[costs->count++] = (struct file_cost){file, {share, share, share, share}};
}

void file_costs_init(struct file_costs *costs, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double traced_ns = 0, software_ns = 0;

    *costs = (struct file_costs){.unseen = 1, .metadata_at_usual_speed = 1};
    costs->by_file = xcalloc(table_count(&profile->files) + 1, sizeof *costs->by_file);
    TABLE_FOR_EACH (const struct file_row, file, &profile->files) {
        traced_ns += (double)or_zero(file_use_time_ns(&file->use));
        software_ns += (double)or_zero(file->software_ns);
        add_file(costs, file);
    }
    traced_ns = fmax(traced_ns, (double)profile->totals.counters.io.file_time_ns);
    costs->timed = traced_ns > 0;
    if (!costs->timed)
        return;

    costs->call_ns = (double)or_zero(profile->quality.hooks.call_overhead_ns);

    double whole_ns =
        traced_ns + costs->call_ns * (double)or_zero(profile->totals.counters.io.file_calls);
    costs->unseen = correction(profile, whole_ns);
    costs->wall_s = costs->wall_left_s =
        run_io_s(analysis, traced_ns, costs->unseen * whole_ns / traced_ns);
    costs->wall_per_ns = costs->wall_s / whole_ns;
    /* Software is loaded early, before the hooks go, so none of the missed calls is put down to it.
     */
    costs->software_s =
        fmax(0, software_ns - virtual_ns(profile)) * costs->wall_per_ns / fmax(1, costs->unseen);
}

int64_t file_sharers(const struct analysis *analysis, const struct file_row *file)
{
    const struct launch_row *launch = table_find(
        &analysis->profile->launches, &(struct launch_row){.launch = file->slowest_rank.launch});

    return value_min(file->rank_count, launch && known(file->rank_count) ? launch->size : NONE);
}

double file_costs_claim(struct file_costs *costs, double seconds)
{
    if (!costs->timed)
        return NAN;
    seconds = fmin(seconds, costs->wall_left_s);
    costs->wall_left_s -= seconds;
    return seconds;
}

/* Returns the nanoseconds that it took, or without times the calls. */
static double debit(struct file_cost *cost, const struct file_match *match,
                    const struct file_costs *costs, struct file_matches *matches)
{
    const struct file_use *use = &cost->file->use;
    double total = 0;

    for (int kind = 0; kind < CALL_KINDS; kind++) {
        double taken = cost->left[kind] * fmin(1, fmax(0, match->share[kind]));
        double calls = (double)file_use_kind_calls(use, kind);
        double amount =
            taken * (costs->timed ? file_use_kind_ns(use, kind) + calls * costs->call_ns : calls);

        cost->left[kind] -= taken;
        matches->ns[kind] += amount;
        total += amount;
    }
    return total;
}

/* The part of a file's time that fell on one rank, which no other rank's speed can hide. */
static double slowest_share(const struct file_row *file)
{
    double total_ns = (double)file_use_time_ns(&file->use);

    return file->slowest_rank.time_ns > 0 && total_ns > 0
               ? fmin(1, (double)file->slowest_rank.time_ns / total_ns)
               : 0;
}

struct file_matches file_costs_match(struct analysis *analysis, file_matcher judge,
                                     struct finding_draft *draft)
{
    struct file_costs *costs = &analysis->files;
    struct file_matches matches = {0};
    double total_ns = 0, worst_ns = 0, one_rank_ns = 0;

    for (size_t i = 0; i < costs->count; i++) {
        const struct file_row *file = costs->by_file[i].file;
        struct file_match match = judge(analysis, file);
        struct file_cost cost = costs->by_file[i];
        struct file_matches longer = matches;
        double ns = match.calls > 0 ? debit(&cost, &match, costs, &longer) : 0;

        if (ns <= TRIFLE * worst_ns)
            continue;
        costs->by_file[i] = cost;
        matches = longer;
        matches.files += !file->row.other;
        matches.has_other |= file->row.other;
        value_add(&matches.calls, match.calls);
        value_add(&matches.bytes, match.bytes);
        matches.lower_bound |= file->row.lower_bound;
        total_ns += ns;
        if (!file->row.other)
            one_rank_ns = fmax(one_rank_ns, ns * slowest_share(file));
        if (!matches.worst || (ns > worst_ns && !file->row.other)) {
            matches.worst = file;
            worst_ns = ns;
        }
    }
    if (!matches.worst)
        return matches;
    draft->seconds =
        file_costs_claim(costs, fmax(total_ns * costs->wall_per_ns,
                                     one_rank_ns / 1e9 * costs->unseen * analysis->launch_weight));
    draft->lower_bound = matches.lower_bound;
    draft->evidence = (struct evidence){
        .file = matches.worst->path,
        .node = matches.worst->node,
        .launch = matches.worst->slowest_rank.launch,
        .rank = matches.worst->slowest_rank.rank,
        .count = matches.calls,
        .bytes = matches.bytes > 0 ? matches.bytes : NONE,
    };
    return matches;
}

void file_matches_name(const struct file_matches *matches, struct buffer *out)
{
    double more = (double)matches->files - 1;

    buffer_puts(out, path_tail(matches->worst->path));
    if (matches->has_other && matches->worst->path)
        buffer_puts(out, " and many more files");
    else if (more > 0)
        buffer_printf(out, " and %s more file%s", units_count(more).text, units_plural(more));
}
