/* File time that is not the program's doing, or that no pattern explains. */
#include "lib/findings/background.h"
#include "lib/findings/rules.h"

enum {
    MIN_SLOW_CALLS = 10 /* one slow call may be one cold file */
};

static const char *const kind_names[CALL_KINDS] = {"reads", "writes", "opens and stats", "syncs"};

static double per_call(int64_t total, int64_t calls)
{
    return known(total) && calls > 0 ? (double)total / (double)calls : NAN;
}

struct usual_latency findings_latency_of(const struct file_use *use)
{
    return (struct usual_latency){
        .read_ns = histogram_mean(&use->read_latency_ns),
        .write_ns = histogram_mean(&use->write_latency_ns),
        .metadata_ns = per_call(use->metadata_ns, file_use_kind_calls(use, CALL_METADATA)),
        .sync_ns = per_call(use->sync_ns, use->syncs),
        .read_bytes = per_call(use->read_bytes, use->reads),
        .write_bytes = per_call(use->write_bytes, use->writes),
    };
}

struct slowness {
    const struct mount_row *mount;
    enum call_kind kind;
    double call_ns;
    double usual_ns;  /* for calls of this job's size */
    double excess_ns; /* over all calls; 0 unless they were slow */
};

static struct slowness measure(const struct analysis *analysis, const struct mount_row *mount,
                               const struct usual_latency *usual, enum call_kind kind)
{
    const struct findings_config *config = analysis->config;
    struct usual_latency now = findings_latency_of(&mount->use);
    const double now_ns[] = {now.read_ns, now.write_ns, now.metadata_ns, now.sync_ns};
    const double usual_ns[] = {
        usual->read_ns * fmax(1, now.read_bytes / usual->read_bytes),
        usual->write_ns * fmax(1, now.write_bytes / usual->write_bytes),
        usual->metadata_ns,
        usual->sync_ns,
    };
    /* No more than the time split bears out. */
    double call_ns = now_ns[kind] * fmin(1, analysis->files.unseen);
    struct slowness slowness = {mount, kind, call_ns, usual_ns[kind], 0};

    if (file_use_kind_calls(&mount->use, kind) >= MIN_SLOW_CALLS && usual_ns[kind] > 0 &&
        call_ns >= config->slow_mount_call_ms * 1e6 &&
        call_ns >= config->slow_mount_factor * usual_ns[kind])
        slowness.excess_ns =
            fmax(0, file_use_kind_ns(&mount->use, kind) * (1 - usual_ns[kind] / call_ns));
    return slowness;
}

/* Later rules then judge the job's calls as if the mount had been as fast as usual. */
static void excuse(struct file_costs *costs, const struct slowness *slowness)
{
    double usual_share = slowness->usual_ns / slowness->call_ns;

    for (size_t i = 0; i < costs->count; i++) {
        const struct file_row *file = costs->by_file[i].file;

        if (file->row.other || text_equal(file->mount, slowness->mount->mount))
            costs->by_file[i].left[slowness->kind] *= usual_share;
    }
    if (slowness->kind == CALL_METADATA)
        costs->metadata_at_usual_speed = fmin(costs->metadata_at_usual_speed, usual_share);
}

/* Then a call also waits for locks whose holders have no CPU, and looks slow on any file system. */
static bool mostly_waits_for_cpus(const struct profile *profile)
{
    const struct time_split *time = &profile->totals.time;

    return time->cpu_wait_us > 0 && time->cpu_wait_us > time_split_total_us(time) / 2;
}

void check_slow_filesystem(struct analysis *analysis, struct finding_draft *draft)
{
    const struct findings_context *context = analysis->context;
    struct slowness worst = {0};
    double excess_ns = 0;

    if (!context || !context->usual_latency || mostly_waits_for_cpus(analysis->profile))
        return;
    TABLE_FOR_EACH (const struct mount_row, mount, &analysis->profile->mounts) {
        struct usual_latency usual;

        if (!mount->mount || path_is_virtual(mount->mount) ||
            !context->usual_latency(mount->mount, &usual, context->data))
            continue;
        for (int kind = 0; kind < CALL_KINDS; kind++) {
            struct slowness slowness = measure(analysis, mount, &usual, kind);

            if (slowness.excess_ns > 0)
                excuse(&analysis->files, &slowness);
            if (slowness.excess_ns > worst.excess_ns)
                worst = slowness;
            excess_ns += slowness.excess_ns;
        }
    }
    if (!worst.mount)
        return;
    draft->seconds = file_costs_claim(&analysis->files, excess_ns * analysis->files.wall_per_ns);
    draft->evidence.file = worst.mount->mount;
    draft->evidence.count = file_use_kind_calls(&worst.mount->use, worst.kind);
    buffer_printf(&draft->message, "The file system %s was slow: %s took %s each, %s the usual %s.",
                  worst.mount->mount, kind_names[worst.kind], units_ns(worst.call_ns).text,
                  units_factor(worst.call_ns / worst.usual_ns).text, units_ns(worst.usual_ns).text);
    buffer_puts(&draft->advice, "This is probably not your program's fault. Run it again, and if "
                                "it recurs give your support team the job ID.");
}

void check_io_share(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct file_row *heaviest = (const struct file_row *)profile->files.rows;
    struct file_costs *costs = &analysis->files;
    /* The sampler also sees waits for mapped pages, and works without the io layer. */
    double sampled_s = analysis->wall_s * seconds_of_us(profile->totals.time.file_io_us) /
                       seconds_of_us(time_split_total_us(&profile->totals.time));
    double all_s = fmax(sampled_s, costs->wall_s);
    double left_s =
        all_s - (costs->wall_s - costs->wall_left_s) - analysis_claimed_s(analysis, "stall");

    if (!reaches_percent(left_s, analysis->wall_s, analysis->config->io_share_percent))
        return;
    draft->seconds = left_s;
    draft->severity = "info";
    buffer_printf(&draft->message, "File I/O took %s of the run",
                  units_percent(all_s / analysis->wall_s).text);
    if (heaviest && file_is_data(heaviest)) {
        draft->evidence.file = heaviest->path;
        buffer_printf(&draft->message, "; the busiest file is %s", path_tail(heaviest->path));
    }
    buffer_puts(&draft->message, ".");
    buffer_puts(
        &draft->advice,
        profile_has_layer(profile, "io")
            ? "Move less data, or use faster storage. Write output less often, compress it, "
              "or keep scratch files on the node's local disk ($TMPDIR)."
            : "Run it again with the io layer (plain --dcprof) to see which files and why.");
}
