#include "server/store/parts.h"

#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "server/store/attempts.h"
#include "server/store/events.h"

enum {
    SILENT_INTERVALS = 3,       /* a step may miss this many pulses, however far apart they are */
    EVENTS_KEPT_PER_NODE = 4,   /* at least */
    RUNNING_MERGE_DELAY_S = 10, /* for the rest of a round of checkpoints to arrive */
    /* Readers get a new merge anyway, so checkpoints wait for half the step's age, up to this. */
    CHECKPOINT_MERGE_DELAY_S = 300,
    SAME_MOMENT_US = 1000000,
};

#define MAX_INTERVAL_US (86400 * US_PER_S)

/* A step's row, as an upload changes it. */
struct step_state {
    int64_t key, job;
    int64_t node_count, heard_nodes, ended_nodes, final_nodes, interval_us;
    int64_t event_count; /* of its job */
    int64_t last_us;
    int64_t merge_delay_us;   /* while its job runs; NONE if nothing calls for a merge */
    int64_t stalled_since_us; /* of a node that has just been idle for as long as a stall */
    bool was_running;
    bool parts_dropped; /* it is complete, and retention has deleted its parts */
    bool has_new_part;  /* one that is not a repeat */
    bool changed;       /* a merge would differ */
    bool ending;        /* by a final part */
};

struct node_state {
    enum part_kind kind;
    int64_t round, newest_round, last_us, progress_us;
    bool lost;
};

static struct step_state read_step(struct db *db, int64_t key)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT job, steps.node_count, heard_nodes, ended_nodes, final_nodes, interval_us,"
                 "  event_count, steps.state = 'running',"
                 "  steps.state = 'complete' AND complete_at_us IS NULL"
                 " FROM steps JOIN jobs ON jobs.key = job WHERE steps.key = ?",
                 db_int(key));

    if (!db_next(db, row))
        return (struct step_state){.parts_dropped = true};
    return (struct step_state){
        .key = key,
        .job = db_column_int(row, 0),
        .node_count = db_column_int(row, 1),
        .heard_nodes = db_column_int(row, 2),
        .ended_nodes = db_column_int(row, 3),
        .final_nodes = db_column_int(row, 4),
        .interval_us = db_column_int(row, 5),
        .event_count = db_column_int(row, 6),
        .merge_delay_us = NONE,
        .stalled_since_us = NONE,
        .was_running = db_column_int(row, 7),
        .parts_dropped = db_column_int(row, 8),
    };
}

static struct node_state read_node(struct db *db, struct step_state *step, const char *name)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT kind, round, newest_round, last_us, progress_us, lost"
                                 " FROM step_nodes WHERE step = ? AND node = ?",
                                 db_int(step->key), db_text(name));

    if (db_next(db, row))
        return (struct node_state){db_column_int(row, 0), db_column_int(row, 1),
                                   db_column_int(row, 2), db_column_int(row, 3),
                                   db_column_int(row, 4), db_column_int(row, 5)};
    DB_RUN(db, "INSERT INTO step_nodes (step, node, job) VALUES (?, ?, ?)", db_int(step->key),
           db_text(name), db_int(step->job));
    step->heard_nodes++;
    return (struct node_state){PART_LOST, NONE, NONE, NONE, NONE, false};
}

static void request_merge(struct step_state *step, const struct batch_part *part)
{
    int64_t delay_us = RUNNING_MERGE_DELAY_S * US_PER_S;

    if (part->kind == PART_CHECKPOINT)
        delay_us = value_max(delay_us, value_min(or_zero(profile_duration_us(part->profile)) / 2,
                                                 CHECKPOINT_MERGE_DELAY_S * US_PER_S));
    if (part->kind != PART_PULSE)
        step->merge_delay_us = value_min(step->merge_delay_us, delay_us);
}

static void keep_part(struct db *db, struct step_state *step, const struct node_state *node,
                      struct incoming_part *incoming, const char *gather)
{
    const struct part *part = &incoming->part->profile->part;
    enum part_kind kind = incoming->part->kind;

    if (kind == PART_CHECKPOINT && node->kind == PART_PULSE && node->round > part->round)
        DB_RUN(db,
               "INSERT INTO pulses (step, node, round, packed)"
               " SELECT step, node, ?, packed FROM parts WHERE step = ? AND node = ? AND NOT lost",
               db_int(node->round), db_int(step->key), db_text(part->node));
    DB_RUN(db, "REPLACE INTO parts (step, node, lost, gather, packed) VALUES (?, ?, ?, ?, ?)",
           db_int(step->key), db_text(part->node), db_int(kind == PART_LOST), db_text(gather),
           db_blob(&incoming->packed));
    if (kind == PART_LOST)
        DB_RUN(db, "UPDATE step_nodes SET lost = 1 WHERE step = ? AND node = ?", db_int(step->key),
               db_text(part->node));
    else
        DB_RUN(db, "UPDATE step_nodes SET kind = ?, round = ? WHERE step = ? AND node = ?",
               db_int(kind), db_int(part->round), db_int(step->key), db_text(part->node));

    step->final_nodes += kind == PART_FINAL;
    step->ended_nodes += (kind == PART_FINAL || kind == PART_LOST) && !node->lost;
    request_merge(step, incoming->part);
    if (kind != PART_LOST && node->newest_round > node->round)
        DB_RUN(db, "DELETE FROM pulses WHERE step = ? AND node = ? AND (? OR round < ?)",
               db_int(step->key), db_text(part->node), db_int(kind == PART_FINAL),
               db_int(part->round));
    step->ending |= kind == PART_FINAL;
    incoming->stored = step->changed = step->has_new_part = true;
}

/* A pulse that is newer than the node's checkpoint is kept beside it. */
static void keep_pulse(struct db *db, const struct step_state *step,
                       const struct incoming_part *incoming)
{
    const struct part *part = &incoming->part->profile->part;

    DB_RUN(db, "REPLACE INTO pulses (step, node, round, packed) VALUES (?, ?, ?, ?)",
           db_int(step->key), db_text(part->node), db_int(part->round), db_blob(&incoming->packed));
}

/* The live stream and the site view take the newest figures, whatever the part's kind. */
static void keep_figures(struct db *db, struct step_state *step, const struct node_state *node,
                         const struct incoming_part *incoming)
{
    const struct profile *part = incoming->part->profile;
    const struct counters *counters = &part->totals.counters;
    int64_t last_us = value_max(part->job.updated_us, part->job.end_us);
    int64_t before_us = value_max(node->last_us, part->job.start_us);
    int64_t event = event_id(step->job, ++step->event_count);

    DB_RUN(db, "INSERT INTO events (id, step, node, data) VALUES (?, ?, ?, ?)", db_int(event),
           db_int(step->key), db_text(part->part.node), db_text(incoming->event));
    DB_RUN(db,
           "UPDATE step_nodes SET newest_round = ?, newest_event = ?, start_us = ?, last_us = ?,"
           "  cpu_us = ?, tcp_bytes = ?, retransmits = ?, read_bytes = ?, write_bytes = ?,"
           "  calls = ?, time_ns = ?, progress_us = ? WHERE step = ? AND node = ?",
           db_int(part->part.round), db_int(event), db_int(part->job.start_us), db_int(last_us),
           db_int(counters_cpu_us(counters)),
           db_int(value_sum(counters->net.tcp_tx_bytes, counters->net.tcp_rx_bytes)),
           db_int(counters->net.retransmits), db_int(counters->io.file_read_bytes),
           db_int(counters->io.file_write_bytes), db_int(counters->io.file_calls),
           db_int(counters->io.file_time_ns), db_int(part->progress.last_us), db_int(step->key),
           db_text(part->part.node));

    if (incoming->part->kind == PART_PULSE && known(before_us) && last_us > before_us) {
        int64_t rounds = value_max(1, part->part.round - or_zero(node->newest_round));
        int64_t interval_us = value_min((last_us - before_us) / rounds, MAX_INTERVAL_US);

        step->interval_us = value_max(step->interval_us, interval_us);
    }
    step->last_us = value_max(step->last_us, last_us);
    step->has_new_part = true;
}

static bool is_idle(int64_t progress_us, int64_t now_us, const struct config *config)
{
    return known(progress_us) &&
           (double)(now_us - progress_us) >= config->findings.stall_seconds * US_PER_S;
}

static void add_part(struct db *db, const struct config *config, struct step_state *step,
                     struct incoming_part *incoming, const char *gather)
{
    const struct profile *part = incoming->part->profile;
    enum part_kind kind = incoming->part->kind;
    struct node_state node = read_node(db, step, part->part.node);

    if (node.kind == PART_FINAL)
        return;
    step->node_count =
        value_max(step->node_count, value_max(part->job.node_count, step->heard_nodes));
    if (kind == PART_LOST ? !node.lost
                          : part_supersedes(kind, part->part.round, node.kind, node.round))
        keep_part(db, step, &node, incoming, gather);
    if (kind != PART_FINAL && (kind == PART_LOST || part->part.round <= node.newest_round))
        return;
    keep_figures(db, step, &node, incoming);
    if (kind == PART_PULSE && !incoming->stored)
        keep_pulse(db, step, incoming);
    if (is_idle(part->progress.last_us, part->job.updated_us, config) &&
        !is_idle(node.progress_us, node.last_us, config))
        step->stalled_since_us = value_max(step->stalled_since_us, part->progress.last_us);
}

static void update_job_state(struct db *db, int64_t job)
{
    DB_RUN(db,
           "UPDATE jobs SET state = CASE"
           "  WHEN EXISTS (SELECT 1 FROM steps WHERE job = ?1 AND state = 'running') THEN 'running'"
           "  WHEN EXISTS (SELECT 1 FROM steps WHERE job = ?1 AND state = 'partial') THEN 'partial'"
           "  ELSE 'complete' END WHERE key = ?1",
           db_int(job));
}

/* Whether the last of the job's nodes to do any work has now been idle for as long as a stall. */
static bool has_stalled(struct db *db, const struct step_state *step)
{
    return known(step->stalled_since_us) &&
           !DB_NUMBER(db,
                      "SELECT EXISTS (SELECT 1 FROM steps JOIN step_nodes ON step_nodes.step = key"
                      " WHERE steps.job = ? AND state = 'running' AND progress_us > ?)",
                      db_int(step->job), db_int(step->stalled_since_us + SAME_MOMENT_US));
}

static void schedule_merge(struct db *db, int64_t job, int64_t now_us, int64_t delay_us)
{
    DB_RUN(db,
           "UPDATE jobs SET due_us = min(coalesce(due_us, ?4),"
           "  max(rest_until_us, ?2 + (state = 'running') * ?3)) WHERE key = ?1",
           db_int(job), db_int(now_us), db_int(delay_us), db_int(INT64_MAX));
}

static void write_step(struct db *db, const struct server_config *config,
                       const struct step_state *step, const char *state, int64_t now_us)
{
    bool running = text_equal(state, "running");
    bool changed = step->changed || running != step->was_running;
    int64_t silence_us =
        value_max((int64_t)(config->silence_s * US_PER_S), SILENT_INTERVALS * step->interval_us);
    int64_t kept = value_max(config->live_events,
                             EVENTS_KEPT_PER_NODE * value_min(step->node_count, INT32_MAX));

    DB_RUN(db,
           "UPDATE steps SET state = ?, node_count = ?, heard_nodes = ?, ended_nodes = ?,"
           "  final_nodes = ?, interval_us = ?, silent_at_us = ?, complete_at_us = ?,"
           "  version = version + ? WHERE key = ?",
           db_text(state), db_int(step->node_count), db_int(step->heard_nodes),
           db_int(step->ended_nodes), db_int(step->final_nodes), db_int(step->interval_us),
           db_int(running ? now_us + silence_us : NONE),
           db_int(text_equal(state, "complete") ? now_us : NONE), db_int(changed),
           db_int(step->key));
    DB_RUN(
        db,
        "UPDATE jobs SET heard_us = ?, last_us = max(last_us, ?), node_count = max(node_count, ?),"
        "  event_count = ?, version = version + ? WHERE key = ?",
        db_int(now_us), db_int(step->last_us), db_int(step->node_count), db_int(step->event_count),
        db_int(changed), db_int(step->job));
    if (step->event_count > kept)
        DB_RUN(db,
               "DELETE FROM events WHERE id BETWEEN ?1 AND"
               " (SELECT ?2 - max(?3, ?4 * node_count) FROM jobs WHERE key = ?5)",
               db_int(event_id(step->job, 0)), db_int(event_id(step->job, step->event_count)),
               db_int(kept), db_int(EVENTS_KEPT_PER_NODE), db_int(step->job));
    if (changed)
        update_job_state(db, step->job);
    /* While final parts are arriving, a merge would decode them all again and be out of date at
     * once. */
    if (running && step->ending)
        DB_RUN(db, "UPDATE jobs SET due_us = NULL WHERE key = ?", db_int(step->job));
    if (known(step->merge_delay_us))
        schedule_merge(db, step->job, now_us, step->merge_delay_us);
    if (has_stalled(db, step))
        schedule_merge(db, step->job, now_us, RUNNING_MERGE_DELAY_S * US_PER_S);
}

int store_add_parts(struct store *store, const struct config *config, const char *gather,
                    struct incoming_part *incoming, size_t count, int64_t now_us,
                    struct step_status *step_status, struct error *error)
{
    struct db *db = db_write(store, DB_DURABLE);
    struct step_state step =
        read_step(db, attempts_step_for(db, &incoming->part->profile->job, now_us));

    for (size_t i = 0; i < count && !step.parts_dropped; i++)
        add_part(db, config, &step, &incoming[i], gather);
    step_status->step = step.key;
    step_status->state = assembly_state(step.node_count, step.final_nodes, step.ended_nodes,
                                        !step.has_new_part && !step.was_running);
    if (step.has_new_part)
        write_step(db, &config->server, &step, step_status->state, now_us);
    return db_end(db, error);
}

static void read_part(struct db *db, int64_t rowid, struct stored_part *part)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT parts.node, lost, gather, coalesce(pulses.packed, parts.packed),"
                 "  state = 'running' FROM parts JOIN steps ON key = parts.step"
                 " LEFT JOIN pulses ON ? AND NOT lost AND pulses.step = key"
                 "  AND pulses.node = parts.node WHERE parts.rowid = ?",
                 db_int(part->prefer_pulse), db_int(rowid));

    if (!db_next(db, row))
        return;
    text_set(&part->node, db_column_text(row, 0));
    part->lost = db_column_int(row, 1);
    text_set(&part->gather, db_column_text(row, 2));
    db_column_append(row, 3, &part->packed);
    part->step_is_running = db_column_int(row, 4);
}

int store_next_part(struct store *store, int64_t step, const struct assembly *assembly,
                    struct stored_part *part, struct error *error)
{
    struct db *db = db_read(store);
    struct stored_part next = {.prefer_pulse = part->prefer_pulse};
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT node, rowid FROM parts WHERE step = ? AND (node, lost) > (?, ?)"
                 " ORDER BY node, lost",
                 db_int(step), db_text(part->node ? part->node : ""), db_int(part->lost));

    while (!next.node && db_next(db, row))
        if (!assembly_has_final(assembly, db_column_text(row, 0)))
            read_part(db, db_column_int(row, 1), &next);
    int status = db_end(db, error);
    stored_part_free(part);
    *part = next;
    return status < 0 ? -1 : part->node != NULL;
}

void stored_part_free(struct stored_part *part)
{
    text_set(&part->node, NULL);
    text_set(&part->gather, NULL);
    buffer_free(&part->packed);
}

int store_end_silent_steps(struct store *store, int64_t now_us, struct error *error)
{
    struct db *db = db_write(store, DB_REDOABLE);
    int count = 0;

    for (int64_t job;
         known(job = DB_NUMBER(
                   db,
                   "UPDATE steps SET state = 'partial', silent_at_us = NULL, version = version + 1"
                   " WHERE key = (SELECT key FROM steps WHERE silent_at_us <= ?) RETURNING job",
                   db_int(now_us)));
         count++) {
        DB_RUN(db, "UPDATE jobs SET version = version + 1 WHERE key = ?", db_int(job));
        update_job_state(db, job);
        schedule_merge(db, job, now_us, RUNNING_MERGE_DELAY_S * US_PER_S);
    }
    return db_end(db, error) < 0 ? -1 : count;
}
