#include "server/merge/merger.h"

#include <utlist.h>

#include "lib/findings/running.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/gzip.h"
#include "lib/util/text.h"
#include "server/heap.h"
#include "server/merge/current.h"
#include "server/merge/premerge.h"
#include "server/store/parts.h"
#include "server/store/site.h"

enum {
    SMALL_MERGES = 4, /* at once, of steps and of jobs; this bounds the memory */
    LARGE_MERGES = 2,
    COSTLY_US = 50000,
    REST_FACTOR = 10, /* after a costly merge, so that one job takes at most a tenth of a CPU */
    MIN_HISTORY_JOBS = 3,
    REFRESH_BUDGET_US = 250000, /* for the running jobs on one page of a list */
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

/* What this thread has spent on merging checkpoints. They rest by themselves, and must not keep the
 * pulses from being merged. */
static _Thread_local int64_t checkpoints_cost_us;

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

/* The kinds are counted apart, because a merge waits for those that it is made of. */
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

enum part_choice {
    ENDED_PARTS,
    CHECKPOINTS,   /* of a running step */
    NEWEST_PULSES, /* likewise */
};

/* NULL after a failure, and if a running step ends meanwhile. */
static struct profile *assemble(struct server *server, int64_t step, enum part_choice choice,
                                struct error *error)
{
    struct assembly *assembly = choice == ENDED_PARTS   ? premerge_take(server->premerge, step)
                                : choice == CHECKPOINTS ? assembly_create()
                                                        : assembly_create_for_pulses();
    struct stored_part stored = {.prefer_pulse = choice == NEWEST_PULSES};
    int status;

    while ((status = store_next_part(server->store, step, assembly, &stored, error)) > 0) {
        if (choice != ENDED_PARTS && !stored.step_is_running) {
            status = error_set(error, "the step has just ended");
            break;
        }

        struct profile *part =
            check_not_stopping(server, error) < 0 ? NULL : unpack(&stored.packed, error);
        if (!part) {
            status = -1;
            break;
        }
        assembly_add(assembly, part, stored.gather);
    }
    stored_part_free(&stored);
    if (status == 0)
        return assembly_finish(assembly, choice == ENDED_PARTS);
    assembly_destroy(assembly);
    return NULL;
}

static struct profile *checkpoints_of(struct server *server, int64_t step, struct error *error)
{
    int64_t began_us = clock_monotonic_us();
    struct profile *profile = merger_profile(server, (struct subject){SUBJECT_CHECKPOINTS, step},
                                             FRESH_UNLESS_COSTLY, error);

    checkpoints_cost_us += clock_monotonic_us() - began_us;
    return profile;
}

/* Whether a failure may only mean that the step has ended. It updates `status`. */
static bool has_ended(struct server *server, struct subject step, struct merge_status *status)
{
    struct error ignored;

    return store_load_merged(server->store, step, status, NULL, &ignored) == 0 && !status->running;
}

/* A running step's merge may take a minute, and an ended one's hardly any time. So if the step ends
 * meanwhile it starts again, and updates `status`. Sets `*judged` to its checkpoints, or NULL. */
static struct profile *merge_step(struct server *server, struct subject step,
                                  struct merge_status *status, struct profile **judged,
                                  struct error *error)
{
    if (!status->running)
        return assemble(server, step.key, ENDED_PARTS, error);

    struct profile *checkpoints = checkpoints_of(server, step.key, error);
    struct profile *current = checkpoints ? assemble(server, step.key, NEWEST_PULSES, error) : NULL;

    if (current && text_equal(current->state, "running")) {
        current_add_tables(current, checkpoints);
        if (current_can_judge(checkpoints))
            *judged = checkpoints;
        else
            profile_destroy(checkpoints);
        return current;
    }
    profile_destroy(checkpoints);
    if (!has_ended(server, step, status))
        return current;
    profile_destroy(current);
    return assemble(server, step.key, ENDED_PARTS, error);
}

static int add_step(struct server *server, struct job_merge *merge, int64_t key,
                    enum freshness freshness, struct error *error)
{
    struct subject subject = {SUBJECT_STEP, key};
    struct profile *step = merger_profile(server, subject, freshness, error), *checkpoints = NULL;
    struct merge_status status;

    if (step && text_equal(step->state, "running") &&
        !(checkpoints = checkpoints_of(server, key, error))) {
        profile_destroy(step);
        step = has_ended(server, subject, &status)
                   ? merger_profile(server, subject, freshness, error)
                   : NULL;
    }
    if (!step)
        return -1;
    job_merge_add(merge, step, checkpoints);
    return check_not_stopping(server, error);
}

static struct profile *merge_job(struct server *server, int64_t key, enum freshness freshness,
                                 bool running, struct profile **judged, struct error *error)
{
    struct job_merge merge = job_merge_begin(running);
    int64_t *steps;
    size_t count;
    int status = store_list_steps(server->store, key, &steps, &count, error);

    for (size_t i = 0; i < count && status == 0; i++)
        status = add_step(server, &merge, steps[i], freshness, error);
    free(steps);
    if (status < 0) {
        profile_destroy(merge.current);
        profile_destroy(merge.checkpoints);
        return NULL;
    }
    job_merge_finish(&merge);
    *judged = merge.checkpoints;
    return merge.current;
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

/* `judged` is a running subject's checkpoints, or NULL. */
static void evaluate(struct server *server, struct profile *profile, struct profile *judged,
                     int64_t job)
{
    const struct findings_config *config = &server->config->findings;
    struct history history = {server->store, job};
    struct findings_context context = {usual_latency, &history};

    if (!text_equal(profile->state, "running")) {
        findings_evaluate(profile, config, &context);
        return;
    }
    if (judged)
        findings_evaluate(judged, config, &context);
    findings_evaluate_running(profile, judged, config, &context);
}

static void pack(struct profile *profile, struct buffer *packed)
{
    struct buffer text = {0};

    profile_write_json(profile, &text);
    buffer_set_length(packed, 0);
    gzip_compress(text.data, text.length, packed);
    buffer_free(&text);
}

/* Returns the profile that it has packed. */
static struct profile *merge(struct server *server, struct subject subject,
                             enum freshness freshness, struct merge_status *status,
                             struct buffer *packed, struct error *error)
{
    int64_t began_us = clock_monotonic_us() - checkpoints_cost_us;
    struct profile *profile, *judged = NULL;

    if (subject.kind == SUBJECT_JOB)
        profile = merge_job(server, subject.key, freshness == FRESH_AND_SAVED ? freshness : FRESH,
                            status->running, &judged, error);
    else if (subject.kind == SUBJECT_STEP)
        profile = merge_step(server, subject, status, &judged, error);
    else
        profile = assemble(server, subject.key, CHECKPOINTS, error);
    if (!profile)
        return NULL;
    if (subject.kind != SUBJECT_CHECKPOINTS) {
        evaluate(server, profile, judged, status->job);
        server->metrics.merges++;
    }
    profile_destroy(judged);
    pack(profile, packed);

    int64_t cost_us = clock_monotonic_us() - checkpoints_cost_us - began_us;
    struct merge_result result = {
        .profile = profile,
        .packed = packed,
        .version = status->version,
        .events = status->events,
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

/* Returns whether it merged the job. */
static bool refresh_row(struct server *server, struct json_object *row, int64_t deadline_us)
{
    struct subject job = {SUBJECT_JOB, NONE};
    struct buffer packed = {0};
    struct error ignored;
    bool large;

    if (!text_equal(json_object_get_string(json_object_object_get(row, "state")), "running") ||
        store_outdated_job(server->store,
                           json_object_get_string(json_object_object_get(row, "cluster")),
                           json_object_get_int64(json_object_object_get(row, "id")),
                           json_object_get_string(json_object_object_get(row, "run")), &job.key,
                           &large, &ignored) < 0 ||
        !known(job.key))
        return false;
    if (large || clock_monotonic_us() > deadline_us) {
        store_hasten_job(server->store, job.key, clock_wall_us(), &ignored);
        return false;
    }

    int status = merger_fetch(server, job, FRESH, &packed, &ignored);
    buffer_free(&packed);
    return status == 0;
}

bool merger_refresh_list(struct server *server, struct json_object *rows)
{
    int64_t deadline_us = clock_monotonic_us() + REFRESH_BUDGET_US;
    bool merged = false;

    for (size_t i = 0; i < json_object_array_length(rows); i++)
        merged |= refresh_row(server, json_object_array_get_idx(rows, i), deadline_us);
    return merged;
}
