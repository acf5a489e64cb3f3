#include "lib/findings/file_ledger.h"

#include "lib/findings/analysis.h"
#include "lib/findings/background.h"
#include "lib/findings/launch.h"
#include "lib/util/alloc.h"

/* Heavy files come first. One that cost less than this share of the worst is not worth naming. */
#define TRIFLE 0.005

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

/* The sampler saw the calls that the hooks missed, and those are taken to be like the rest. It also
 * knows when a call was only waiting for a CPU, which is another rule's loss. */
static double correction(const struct profile *profile, double traced_ns)
{
    const struct time_split *time = &profile->totals.time;
    double sampled = (double)or_zero(time->file_io_us) * 1000 / traced_ns;

    if (sampled > 1)
        return profile->quality.hooks.syscall_coverage < 1 ? sampled : 1;
    if (time->cpu_wait_us <= 0)
        return 1;
    return fmax(sampled, 1 - (double)time->cpu_wait_us / (double)time_split_total_us(time));
}

void file_ledger_init(struct file_ledger *ledger, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double traced_ns = 0;

    *ledger = (struct file_ledger){.unseen = 1, .metadata_at_usual_speed = 1};
    ledger->accounts = xcalloc(table_count(&profile->files) + 1, sizeof *ledger->accounts);
    TABLE_FOR_EACH (const struct file_row, file, &profile->files) {
        traced_ns += (double)or_zero(file_use_time_ns(&file->use));
        if (!path_is_virtual(file->path) && (file->row.other || !file_use_is_loading(&file->use)))
            ledger->accounts[ledger->count++] = (struct file_account){file, {1, 1, 1, 1}};
    }
    traced_ns = fmax(traced_ns, (double)profile->totals.counters.io.file_time_ns);
    ledger->timed = traced_ns > 0;
    if (!ledger->timed)
        return;

    ledger->unseen = correction(profile, traced_ns);
    ledger->wall_s = ledger->wall_left_s = run_io_s(analysis, traced_ns, ledger->unseen);
    ledger->wall_per_ns = ledger->wall_s / traced_ns;
}

double file_ledger_withdraw(struct file_ledger *ledger, double seconds)
{
    if (!ledger->timed)
        return NAN;
    seconds = fmin(seconds, ledger->wall_left_s);
    ledger->wall_left_s -= seconds;
    return seconds;
}

/* Returns the nanoseconds that it took, or without times the calls. */
static double debit(struct file_account *account, const struct charge *charge, bool timed,
                    struct bill *bill)
{
    const struct file_use *use = &account->file->use;
    double total = 0;

    for (int kind = 0; kind < CALL_KINDS; kind++) {
        double taken = account->left[kind] * fmin(1, fmax(0, charge->share[kind]));
        double amount =
            taken * (timed ? file_use_kind_ns(use, kind) : (double)file_use_kind_calls(use, kind));

        account->left[kind] -= taken;
        bill->ns[kind] += amount;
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

struct bill file_ledger_charge(struct analysis *analysis, file_judge judge,
                               struct suspicion *suspicion)
{
    struct file_ledger *ledger = &analysis->files;
    struct bill bill = {0};
    double total_ns = 0, worst_ns = 0, one_rank_ns = 0;

    for (size_t i = 0; i < ledger->count; i++) {
        const struct file_row *file = ledger->accounts[i].file;
        struct charge charge = judge(analysis, file);
        struct file_account account = ledger->accounts[i];
        struct bill longer = bill;
        double ns = charge.calls > 0 ? debit(&account, &charge, ledger->timed, &longer) : 0;

        if (ns <= TRIFLE * worst_ns)
            continue;
        ledger->accounts[i] = account;
        bill = longer;
        bill.files += file->row.other ? value_max(file->row.folded_rows, 1) : 1;
        value_add(&bill.calls, charge.calls);
        value_add(&bill.bytes, charge.bytes);
        bill.lower_bound |= file->row.lower_bound;
        total_ns += ns;
        if (!file->row.other)
            one_rank_ns = fmax(one_rank_ns, ns * slowest_share(file));
        if (!bill.worst || (ns > worst_ns && !file->row.other)) {
            bill.worst = file;
            worst_ns = ns;
        }
    }
    if (!bill.worst)
        return bill;
    suspicion->seconds = file_ledger_withdraw(
        ledger, fmax(total_ns * ledger->wall_per_ns,
                     one_rank_ns / 1e9 * ledger->unseen * analysis->launch_weight));
    suspicion->lower_bound = bill.lower_bound;
    suspicion->evidence = (struct evidence){
        .file = bill.worst->path,
        .node = bill.worst->node,
        .launch = bill.worst->slowest_rank.launch,
        .rank = bill.worst->slowest_rank.rank,
        .count = bill.calls,
        .bytes = bill.bytes > 0 ? bill.bytes : NONE,
    };
    return bill;
}

void bill_name_files(const struct bill *bill, struct buffer *out)
{
    double more = (double)bill->files - 1;

    buffer_puts(out, path_tail(bill->worst->path));
    if (more > 0 && bill->worst->path)
        buffer_printf(out, " and %s more file%s", units_count(more).text, units_plural(more));
}
