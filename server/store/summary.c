#include "server/store/summary.h"

#include <math.h>

#include "lib/util/clock.h"

enum {
    LOAD_ROW_S = 64 /* narrower slots of a series share a row */
};

enum load_metric {
    READ_BYTES,
    WRITE_BYTES,
    CALLS,
    TIME_NS,
    LOAD_METRICS
};

static const char *const metric_names[LOAD_METRICS] = {"file_read_bytes", "file_write_bytes",
                                                       "file_calls", "file_time_ns"};

struct load {
    int64_t start_us, last_us;
    int64_t amounts[LOAD_METRICS];
};

static void replace_findings(struct db *db, int64_t job, const struct profile *profile)
{
    const struct finding_row *top = (const struct finding_row *)profile->findings.rows;
    double lost = 0;

    DB_RUN(db, "DELETE FROM job_findings WHERE job = ?", db_int(job));
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        lost += fmax(0, finding->seconds_lost);
        if (finding->id)
            DB_RUN(db, "INSERT INTO job_findings VALUES (?, ?, ?, ?)", db_int(job),
                   db_text(finding->id), db_text(finding->evidence.node),
                   db_real(finding->seconds_lost));
    }
    DB_RUN(db,
           "UPDATE jobs SET seconds_lost = ?1, node_seconds_lost = ?1 * node_count, finding = ?2,"
           "  severity = ?3, message = ?4 WHERE key = ?5",
           db_real(lost), db_text(top ? top->id : NULL), db_text(top ? top->severity : NULL),
           db_text(top ? top->message : NULL), db_int(job));
}

static int64_t metadata_calls(const struct file_use *use)
{
    return value_sum(value_sum(use->opens, use->closes), value_sum(use->stats, use->seeks));
}

/* Returns false if the mount was there already, under another file system type. */
static bool add_mount(struct db *db, int64_t job, const char *mount, const struct file_use *use)
{
    return DB_RUN(
        db, "INSERT OR IGNORE INTO job_mounts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        db_text(mount), db_int(job), db_int(use->read_latency_ns.count),
        db_int(histogram_sum(&use->read_latency_ns)), db_int(use->read_bytes),
        db_int(use->write_latency_ns.count), db_int(histogram_sum(&use->write_latency_ns)),
        db_int(use->write_bytes), db_int(metadata_calls(use)), db_int(use->metadata_ns),
        db_int(use->syncs), db_int(use->sync_ns));
}

static void add_load(struct db *db, int64_t job, const char *mount, const struct load *load)
{
    if (known(load->start_us))
        DB_RUN(db, "INSERT INTO mount_loads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", db_int(job),
               db_text(mount), db_int(load->start_us),
               db_int(value_max(load->last_us, load->start_us)), db_int(load->amounts[READ_BYTES]),
               db_int(load->amounts[WRITE_BYTES]), db_int(load->amounts[CALLS]),
               db_int(load->amounts[TIME_NS]));
}

/* Copies the mount's series so that their slots coincide. Returns false if it has none. */
static bool align_series(const struct profile *profile, const char *mount,
                         struct series series[LOAD_METRICS])
{
    struct series all = {0};

    for (int metric = 0; metric < LOAD_METRICS; metric++) {
        struct series_row key = {
            .scope = "mount", .mount = mount, .rank = NONE, .metric = metric_names[metric]};
        const struct series_row *row = table_find(&profile->series, &key);

        series[metric] = row ? row->slots : (struct series){0};
        series_merge(&all, &series[metric]);
    }
    for (int metric = 0; metric < LOAD_METRICS && all.length; metric++)
        series_cover(&series[metric], all.start_s, all.start_s + all.length * all.width_s - 1,
                     all.width_s);
    return all.length > 0;
}

static void add_series_loads(struct db *db, int64_t job, const char *mount,
                             const struct series series[LOAD_METRICS])
{
    struct load load = {.start_us = NONE};

    for (int64_t slot = 0; slot < series->length; slot++) {
        int64_t start_s = series->start_s + slot * series->width_s;
        int64_t end_s = start_s + series->width_s;

        for (int metric = 0; metric < LOAD_METRICS && end_s < INT64_MAX / US_PER_S; metric++) {
            if (!series[metric].values[slot])
                continue;
            value_add(&load.amounts[metric], series[metric].values[slot]);
            load.start_us = value_min(load.start_us, start_s * US_PER_S);
            load.last_us = end_s * US_PER_S;
        }
        if (end_s % LOAD_ROW_S == 0 || slot == series->length - 1) {
            add_load(db, job, mount, &load);
            load = (struct load){.start_us = NONE};
        }
    }
}

static void replace_mounts(struct db *db, int64_t job, const struct profile *profile)
{
    struct series series[LOAD_METRICS];

    DB_RUN(db, "DELETE FROM job_mounts WHERE job = ?", db_int(job));
    DB_RUN(db, "DELETE FROM mount_loads WHERE job = ?", db_int(job));
    TABLE_FOR_EACH (const struct mount_row, row, &profile->mounts) {
        const struct file_use *use = &row->use;
        int64_t calls = value_sum(value_sum(use->reads, use->writes),
                                  value_sum(metadata_calls(use), use->syncs));
        struct load whole = {profile->job.start_us,
                             value_max(profile->job.end_us, profile->job.updated_us),
                             {use->read_bytes, use->write_bytes, calls, file_use_time_ns(use)}};

        if (!row->mount)
            continue;
        bool is_new = add_mount(db, job, row->mount, use);
        if (!align_series(profile, row->mount, series))
            add_load(db, job, row->mount, &whole);
        else if (is_new)
            add_series_loads(db, job, row->mount, series);
    }
}

void summary_replace(struct db *db, int64_t job, const struct profile *profile)
{
    const struct job *facts = &profile->job;

    DB_RUN(
        db,
        "UPDATE jobs SET name = ?, exit_code = ?, task_count = ?, node_count = max(node_count, ?)"
        " WHERE key = ?",
        db_text(facts->name), db_int(facts->exit_code), db_int(facts->task_count),
        db_int(or_zero(facts->node_count)), db_int(job));
    DB_RUN(db,
           "UPDATE jobs SET outcome = ?, signal = ?, failed_rank = ?, failed_exit_code = ?,"
           "  failed_steps = ?, suspended_us = ? WHERE key = ?",
           db_text(facts->outcome), db_text(facts->signal), db_int(facts->failed_rank),
           db_int(facts->failed_exit_code), db_int(facts->failed_steps),
           db_int(facts->suspended_us), db_int(job));
    replace_findings(db, job, profile);
    replace_mounts(db, job, profile);
}
