#include "server/merge/merger.h"

#include <utlist.h>

#include "lib/findings/findings.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/gzip.h"
#include "server/heap.h"
#include "server/merge/premerge.h"
#include "server/store/parts.h"
#include "server/store/site.h"

enum {
    SMALL_MERGES = 4, /* at once, of steps and of jobs; this bounds the memory */
    LARGE_MERGES = 2,
    COSTLY_US = 50000,
    REST_FACTOR = 10, /* after a costly merge, so that one job takes at most a tenth of a CPU */
    MIN_HISTORY_JOBS = 3,
};

struct claim {
    struct subject subject;
    bool large;
    struct claim *next;
};

struct merger {
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct claim *claims; /* the merges under way */
};

struct merger *merger_create(void)
{
    struct merger *merger = xcalloc(1, sizeof *merger);

    pthread_mutex_init(&merger->lock, NULL);
    pthread_cond_init(&merger->released, NULL);
    return merger;
}

void merger_destroy(struct merger *merger)
{
    free(merger);
}

/* Jobs and steps are counted apart, because a job's merge waits for those of its steps. */
static bool must_wait(const struct merger *merger, const struct claim *wanted)
{
    int alike = 0;

    for (const struct claim *claim = merger->claims; claim; claim = claim->next) {
        if (claim->subject.kind != wanted->subject.kind)
            continue;
        if (claim->subject.key == wanted->subject.key)
            return true;
        alike += claim->large == wanted->large;
    }
    return alike >= (wanted->large ? LARGE_MERGES : SMALL_MERGES);
}

static void acquire(struct merger *merger, struct claim *claim)
{
    pthread_mutex_lock(&merger->lock);
    while (must_wait(merger, claim))
        pthread_cond_wait(&merger->released, &merger->lock);
    LL_PREPEND(merger->claims, claim);
    pthread_mutex_unlock(&merger->lock);
}

static void release(struct merger *merger, struct claim *claim)
{
    pthread_mutex_lock(&merger->lock);
    LL_DELETE(merger->claims, claim);
    pthread_cond_broadcast(&merger->released);
    pthread_mutex_unlock(&merger->lock);
}

static struct profile *unpack(const struct buffer *packed, struct error *error)
{
    struct buffer text = {0};
    struct profile *profile = NULL;

    if (gzip_inflate(packed->data, packed->length, BATCH_MAX_BYTES, &text, error) == 0)
        profile = profile_read_json(text.data, text.length, error);
    buffer_free(&text);
    return profile;
}

static int check_not_stopping(const struct server *server, struct error *error)
{
    return server->stopping ? error_set(error, "the server is stopping") : 0;
}

/* Returns 0, or -1. With `while_running` it gives up, and returns 1, if the step ends meanwhile. */
static int add_stored_parts(struct server *server, int64_t step, bool while_running,
                            struct assembly *assembly, struct error *error)
{
    struct stored_part stored = {0};
    int status;

    while ((status = store_next_part(server->store, step, assembly, &stored, error)) > 0 &&
           (stored.step_is_running || !while_running)) {
        struct profile *part =
            check_not_stopping(server, error) < 0 ? NULL : unpack(&stored.packed, error);
        if (!part) {
            status = -1;
            break;
        }
        assembly_add(assembly, part, stored.gather);
    }
    stored_part_free(&stored);
    return status;
}

/* A running step's merge decodes every part, which may take a minute, and an ended one's hardly
 * any. So if the step ends meanwhile it starts again, and updates `status`. */
static struct profile *merge_step(struct server *server, struct subject step,
                                  struct merge_status *status, struct error *error)
{
    for (;;) {
        bool running = status->running;
        struct assembly *assembly =
            running ? assembly_create() : premerge_take(server->premerge, step.key);
        int result = add_stored_parts(server, step.key, running, assembly, error);

        if (result == 0)
            return assembly_finish(assembly, !running);
        assembly_destroy(assembly);
        if (result < 0 || store_load_merged(server->store, step, status, NULL, error) < 0)
            return NULL;
    }
}

static struct profile *merge_job(struct server *server, int64_t key, enum freshness freshness,
                                 struct error *error)
{
    struct profile *job = profile_create();
    int64_t *steps;
    size_t count;
    int status = store_list_steps(server->store, key, &steps, &count, error);

    for (size_t i = 0; i < count && status == 0; i++) {
        struct profile *step =
            merger_profile(server, (struct subject){SUBJECT_STEP, steps[i]}, freshness, error);

        if (step)
            profile_add_step(job, step);
        status = step ? check_not_stopping(server, error) : -1;
    }
    free(steps);
    if (status < 0) {
        profile_destroy(job);
        return NULL;
    }
    profile_finish(job);
    return job;
}

struct history {
    struct store *store;
    int64_t job;
};

static bool usual_latency(const char *mount, struct usual_latency *usual, void *data)
{
    const struct history *history = data;
    struct file_use use;
    struct error ignored;

    record_init(file_use_columns, &use);
    record_zero(file_use_columns, &use);
    int jobs = store_mount_history(history->store, mount, history->job, &use, &ignored);
    *usual = findings_latency_of(&use);
    return jobs >= MIN_HISTORY_JOBS;
}

static void pack(struct server *server, struct profile *profile, int64_t job, struct buffer *packed)
{
    struct history history = {server->store, job};
    struct buffer text = {0};

    findings_evaluate(profile, &server->config->findings,
                      &(struct findings_context){usual_latency, &history});
    profile_write_json(profile, &text);
    gzip_compress(text.data, text.length, packed);
    buffer_free(&text);
}

/* Returns the profile that it has packed. */
static struct profile *merge(struct server *server, struct subject subject,
                             enum freshness freshness, struct merge_status *status,
                             struct buffer *packed, struct error *error)
{
    int64_t began_us = clock_monotonic_us();
    struct profile *profile =
        subject.kind == SUBJECT_JOB
            ? merge_job(server, subject.key, freshness == FRESH_AND_SAVED ? freshness : FRESH,
                        error)
            : merge_step(server, subject, status, error);
    if (!profile)
        return NULL;
    buffer_set_length(packed, 0);
    pack(server, profile, status->job, packed);
    server->metrics.merges++;

    int64_t cost_us = clock_monotonic_us() - began_us;
    struct merge_result result = {
        .profile = profile,
        .packed = packed,
        .version = status->version,
        .rest_until_us = cost_us > COSTLY_US ? clock_wall_us() + REST_FACTOR * cost_us : 0,
        .forward = subject.kind == SUBJECT_STEP && !status->running &&
                   server->config->server.forward_url[0],
    };
    if (store_save_merged(server->store, subject, &result, error) < 0 &&
        freshness == FRESH_AND_SAVED) {
        profile_destroy(profile);
        return NULL;
    }
    if (result.forward)
        bell_ring(&server->forward_bell);
    return profile;
}

/* Returns 1 if the stored profile will do, 0 if not, or -1. */
static int load(struct server *server, struct subject subject, enum freshness freshness,
                struct merge_status *status, struct buffer *packed, struct error *error)
{
    buffer_set_length(packed, 0);
    if (store_load_merged(server->store, subject, status, packed, error) < 0)
        return -1;
    return status->current || (freshness == FRESH_UNLESS_COSTLY && status->running &&
                               status->large && clock_wall_us() < status->rest_until_us);
}

/* Sets `*merged` only if there had to be a merge. */
static int bring_up_to_date(struct server *server, struct subject subject, enum freshness freshness,
                            struct buffer *packed, struct profile **merged, struct error *error)
{
    struct merge_status status;
    int result = load(server, subject, freshness, &status, packed, error);

    if (result == 0) {
        struct claim claim = {.subject = subject, .large = status.large};

        acquire(server->merger, &claim);
        bool had_cache = heap_set_cache(true);
        result = load(server, subject, freshness, &status, packed, error);
        if (result == 0 && !(*merged = merge(server, subject, freshness, &status, packed, error)))
            result = -1;
        heap_set_cache(had_cache);
        release(server->merger, &claim);
    }
    return result < 0 ? -1 : 0;
}

int merger_fetch(struct server *server, struct subject subject, enum freshness freshness,
                 struct buffer *packed, struct error *error)
{
    struct profile *merged = NULL;
    int status = bring_up_to_date(server, subject, freshness, packed, &merged, error);

    profile_destroy(merged);
    return status;
}

struct profile *merger_profile(struct server *server, struct subject subject,
                               enum freshness freshness, struct error *error)
{
    struct buffer packed = {0};
    struct profile *profile = NULL;

    if (bring_up_to_date(server, subject, freshness, &packed, &profile, error) == 0 && !profile)
        profile = unpack(&packed, error);
    buffer_free(&packed);
    return profile;
}
