#include "server/store/schema.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/util/alloc.h"
#include "server/store/db.h"

enum {
    APPLICATION_ID = 0x64637066 /* "dcpf" */
};

/* A database's user_version says how many of these it has had. Add to them; never change one.
 *
 * A `version` rises when what a merge would give has changed, and `merged_version` says which one
 * the stored profile is of. Large values have tables of their own, so that updates stay small. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  key INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  cluster TEXT NOT NULL, id INTEGER NOT NULL, uid INTEGER NOT NULL,"
    "  restart_count INTEGER NOT NULL, run TEXT NOT NULL,"
    "  array_job_id INTEGER, array_task_id INTEGER, het_job_id INTEGER, het_offset INTEGER,"
    "  user TEXT, name TEXT, partition TEXT, account TEXT,"
    "  state TEXT NOT NULL DEFAULT 'running', start_us INTEGER NOT NULL, last_us INTEGER NOT NULL,"
    "  node_count INTEGER NOT NULL DEFAULT 1, task_count INTEGER, exit_code INTEGER,"
    "  step_count INTEGER NOT NULL DEFAULT 0, event_count INTEGER NOT NULL DEFAULT 0,"
    "  heard_us INTEGER NOT NULL,"
    "  version INTEGER NOT NULL DEFAULT 0, merged_version INTEGER,"
    "  rest_until_us INTEGER NOT NULL DEFAULT 0, due_us INTEGER,"
    "  seconds_lost REAL NOT NULL DEFAULT 0, node_seconds_lost REAL NOT NULL DEFAULT 0,"
    "  finding TEXT, severity TEXT, message TEXT);"
    "CREATE INDEX jobs_by_id ON jobs (id);"
    "CREATE INDEX jobs_by_array ON jobs (array_job_id, array_task_id)"
    "  WHERE array_job_id IS NOT NULL;"
    "CREATE INDEX jobs_by_het ON jobs (het_job_id) WHERE het_job_id IS NOT NULL;"
    "CREATE INDEX jobs_by_start ON jobs (start_us);"
    "CREATE INDEX jobs_by_owner ON jobs (uid, start_us, key, name, state);"
    "CREATE INDEX jobs_by_owners_loss ON jobs (uid, node_seconds_lost);"
    "CREATE INDEX jobs_by_name ON jobs (name, start_us);"
    "CREATE INDEX jobs_by_state ON jobs (state, start_us);"
    "CREATE INDEX jobs_by_loss ON jobs (node_seconds_lost);"
    "CREATE INDEX jobs_by_duration ON jobs (last_us - start_us);"
    "CREATE INDEX jobs_due ON jobs (due_us) WHERE due_us IS NOT NULL;"
    "CREATE TABLE job_profiles ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, packed BLOB NOT NULL);"

    "CREATE TABLE steps ("
    "  key INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  step TEXT NOT NULL, run TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'running',"
    "  start_us INTEGER NOT NULL,"
    "  node_count INTEGER NOT NULL DEFAULT 1, heard_nodes INTEGER NOT NULL DEFAULT 0,"
    "  ended_nodes INTEGER NOT NULL DEFAULT 0, final_nodes INTEGER NOT NULL DEFAULT 0,"
    "  interval_us INTEGER NOT NULL DEFAULT 0, silent_at_us INTEGER, complete_at_us INTEGER,"
    "  version INTEGER NOT NULL DEFAULT 0, merged_version INTEGER,"
    "  rest_until_us INTEGER NOT NULL DEFAULT 0,"
    "  UNIQUE (job, step));"
    "CREATE INDEX steps_by_state ON steps (job, state);"
    "CREATE INDEX steps_by_silence ON steps (silent_at_us) WHERE silent_at_us IS NOT NULL;"
    "CREATE INDEX steps_with_parts ON steps (complete_at_us) WHERE complete_at_us IS NOT NULL;"
    "CREATE TABLE step_profiles ("
    "  step INTEGER PRIMARY KEY REFERENCES steps ON DELETE CASCADE, packed BLOB NOT NULL);"

    /* `kind` and `round` are of the stored part; the figures are of the newest of any kind. */
    "CREATE TABLE step_nodes ("
    "  step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE, node TEXT NOT NULL,"
    "  job INTEGER NOT NULL, kind INTEGER NOT NULL DEFAULT 0, round INTEGER,"
    "  lost INTEGER NOT NULL DEFAULT 0, newest_round INTEGER, newest_event INTEGER,"
    "  start_us INTEGER, last_us INTEGER, cpu_us INTEGER, tcp_bytes INTEGER, retransmits INTEGER,"
    "  read_bytes INTEGER, write_bytes INTEGER, calls INTEGER, time_ns INTEGER,"
    "  PRIMARY KEY (step, node)) WITHOUT ROWID;"
    "CREATE INDEX step_nodes_by_job ON step_nodes (node, job);"
    "CREATE INDEX step_nodes_by_time ON step_nodes (last_us);"
    "CREATE TABLE parts ("
    "  step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE, node TEXT NOT NULL,"
    "  lost INTEGER NOT NULL, gather TEXT NOT NULL, packed BLOB NOT NULL,"
    "  UNIQUE (step, node, lost));"
    "CREATE TABLE events ("
    "  id INTEGER PRIMARY KEY, step INTEGER NOT NULL, node TEXT NOT NULL, data TEXT NOT NULL);"

    "CREATE TABLE job_findings ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, finding TEXT NOT NULL,"
    "  node TEXT, seconds_lost REAL, PRIMARY KEY (job, finding)) WITHOUT ROWID;"
    "CREATE INDEX job_findings_by_name ON job_findings (finding, job);"
    "CREATE TABLE job_mounts ("
    "  mount TEXT NOT NULL, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  reads INTEGER, read_ns INTEGER, read_bytes INTEGER,"
    "  writes INTEGER, write_ns INTEGER, write_bytes INTEGER,"
    "  metadata_calls INTEGER, metadata_ns INTEGER, syncs INTEGER, sync_ns INTEGER,"
    "  PRIMARY KEY (mount, job)) WITHOUT ROWID;"
    "CREATE INDEX job_mounts_by_job ON job_mounts (job);"
    "CREATE TABLE mount_loads ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, mount TEXT NOT NULL,"
    "  start_us INTEGER NOT NULL, last_us INTEGER NOT NULL,"
    "  read_bytes INTEGER, write_bytes INTEGER, calls INTEGER, time_ns INTEGER);"
    "CREATE INDEX mount_loads_by_job ON mount_loads (job);"
    "CREATE INDEX mount_loads_by_time ON mount_loads (last_us);"

    "CREATE TABLE links ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, uid INTEGER NOT NULL,"
    "  job INTEGER REFERENCES jobs ON DELETE CASCADE,"
    "  created_us INTEGER NOT NULL, expires_us INTEGER NOT NULL);"
    "CREATE INDEX links_by_owner ON links (uid);"
    "CREATE INDEX links_by_job ON links (job);"
    "CREATE TABLE outbox ("
    "  step INTEGER PRIMARY KEY REFERENCES steps ON DELETE CASCADE,"
    "  version INTEGER NOT NULL, failures INTEGER NOT NULL DEFAULT 0, due_us INTEGER NOT NULL);"
    "CREATE INDEX outbox_due ON outbox (due_us);",

    "DROP INDEX jobs_by_owner;"
    "CREATE INDEX jobs_by_owner ON jobs (uid, start_us, key, name, state, user);",

    /* A running step's pulses since its checkpoints, and the merge of those alone. `merged_events`
     * is the job's `event_count` at the last merge. */
    "CREATE TABLE pulses ("
    "  step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE, node TEXT NOT NULL,"
    "  round INTEGER NOT NULL, packed BLOB NOT NULL, UNIQUE (step, node));"
    "CREATE TABLE checkpoint_profiles ("
    "  step INTEGER PRIMARY KEY REFERENCES steps ON DELETE CASCADE,"
    "  merged_version INTEGER NOT NULL, rest_until_us INTEGER NOT NULL, packed BLOB NOT NULL);"
    "ALTER TABLE jobs ADD COLUMN merged_events INTEGER;"
    "ALTER TABLE steps ADD COLUMN merged_events INTEGER;"
    "ALTER TABLE step_nodes ADD COLUMN progress_us INTEGER;",

    /* How a job ended. Earlier jobs stay null: an exit code does not tell. */
    "ALTER TABLE jobs ADD COLUMN outcome TEXT;"
    "ALTER TABLE jobs ADD COLUMN signal TEXT;"
    "ALTER TABLE jobs ADD COLUMN failed_rank INTEGER;"
    "ALTER TABLE jobs ADD COLUMN failed_exit_code INTEGER;"
    "ALTER TABLE jobs ADD COLUMN failed_steps INTEGER;"
    "ALTER TABLE jobs ADD COLUMN suspended_us INTEGER;"
    "CREATE INDEX jobs_by_outcome ON jobs (outcome, start_us) WHERE outcome IS NOT NULL;"
    "DROP INDEX jobs_by_owner;"
    "CREATE INDEX jobs_by_owner ON jobs (uid, start_us, key, name, state, user, outcome);",
};

int schema_check(int64_t application, int64_t version, struct error *error)
{
    if (application != APPLICATION_ID)
        return error_set(error, "not a dcprof database");
    if (version > (int64_t)ARRAY_SIZE(migrations))
        return error_set(error,
                         "its schema is version %" PRId64 ", newer than the %zu of this "
                         "dcprof-server; upgrade it, or restore an older backup",
                         version, ARRAY_SIZE(migrations));
    return 0;
}

static int migrate(struct store *store, struct error *error)
{
    struct db *db = db_write(store, DB_DURABLE);
    char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID,
                            ARRAY_SIZE(migrations));

    for (size_t i = (size_t)DB_NUMBER(db, "PRAGMA user_version"); i < ARRAY_SIZE(migrations); i++)
        db_script(db, migrations[i]);
    db_script(db, stamp);
    free(stamp);
    return db_end(db, error);
}

static int schema_update(struct store *store, struct error *error)
{
    struct db *db = db_read(store);
    int64_t application = DB_NUMBER(db, "PRAGMA application_id");
    int64_t version = DB_NUMBER(db, "PRAGMA user_version");
    bool empty = version == 0 && DB_NUMBER(db, "SELECT count(*) FROM sqlite_master") == 0;

    if (db_end(db, error) < 0 || (!empty && schema_check(application, version, error) < 0) ||
        db_run_alone(store, "PRAGMA journal_mode = WAL", DB_VALUES(), error) < 0)
        return -1;
    return version < (int64_t)ARRAY_SIZE(migrations) ? migrate(store, error) : 0;
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = db_connect(path, error);

    if (store && schema_update(store, error) == 0)
        return store;
    error_prefix(error, "%s", path);
    store_close(store);
    return NULL;
}
