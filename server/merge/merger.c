#include "server/merge/merger.h"

#include "lib/findings/running.h"
#include "lib/util/clock.h"
#include "lib/util/gzip.h"
#include "lib/util/text.h"
#include "server/heap.h"
#include "server/merge/current.h"
#include "server/merge/premerge.h"
#include "server/store/parts.h"
#include "server/store/site.h"

enum {
    COSTLY_US = 50000,
    REST_FACTOR = 10, /* times the cost, so that one job takes at most a tenth of a CPU */
    MIN_HISTORY_JOBS = 3,
};

/* The time that this thread has spent on merging checkpoints. Those have their own `rest_until_us`,
 * so it is left out of the cost of the step or job, whose pulses are cheap to merge. */
static _Thread_local int64_t checkpoints_cost_us;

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
 * meanwhile it starts again, and updates `status`. Sets `*for_rules` to its checkpoints, if the
 * rules can be run on them. */
static struct profile *merge_step(struct server *server, struct subject step,
                                  struct merge_status *status, struct profile **for_rules,
                                  struct error *error)
{
    if (!status->running)
        return assemble(server, step.key, ENDED_PARTS, error);

    struct profile *checkpoints = checkpoints_of(server, step.key, error);
    struct profile *current = checkpoints ? assemble(server, step.key, NEWEST_PULSES, error) : NULL;

    if (current && text_equal(current->state, "running")) {
        current_add_tables(current, checkpoints);
        if (current_can_judge(checkpoints))
            *for_rules = checkpoints;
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
                                 bool running, struct profile **for_rules, struct error *error)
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
    *for_rules = merge.checkpoints;
    return merge.current;
}

struct mount_history {
    struct store *store;
    int64_t job;
};

static bool usual_latency(const char *mount, struct usual_latency *usual, void *data)
{
    const struct mount_history *history = data;
    struct file_use use;
    struct error ignored;

    record_init(file_use_columns, &use);
    record_zero(file_use_columns, &use);
    int jobs = store_mount_history(history->store, mount, history->job, &use, &ignored);
    *usual = findings_latency_of(&use);
    return jobs >= MIN_HISTORY_JOBS;
}

/* `for_rules` is a running subject's checkpoints, or NULL. */
static void evaluate(struct server *server, struct profile *profile, struct profile *for_rules,
                     int64_t job)
{
    const struct findings_config *config = &server->config->findings;
    struct mount_history history = {server->store, job};
    struct findings_context context = {usual_latency, &history};

    if (!text_equal(profile->state, "running")) {
        findings_evaluate(profile, config, &context);
        return;
    }
    if (for_rules)
        findings_evaluate(for_rules, config, &context);
    findings_evaluate_running(profile, for_rules, config, &context);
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
    struct profile *profile, *for_rules = NULL;

    if (subject.kind == SUBJECT_JOB)
        profile = merge_job(server, subject.key, freshness == FRESH_AND_SAVED ? freshness : FRESH,
                            status->running, &for_rules, error);
    else if (subject.kind == SUBJECT_STEP)
        profile = merge_step(server, subject, status, &for_rules, error);
    else
        profile = assemble(server, subject.key, CHECKPOINTS, error);
    if (!profile)
        return NULL;
    if (subject.kind != SUBJECT_CHECKPOINTS) {
        evaluate(server, profile, for_rules, status->job);
        server->metrics.merges++;
    }
    profile_destroy(for_rules);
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
        notifier_notify(&server->forward_notifier);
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
        struct active_merge active = {.subject = subject, .large = status.large};

        limiter_acquire(&server->merge_limiter, &active);
        bool had_cache = heap_set_cache(true);
        /* Another thread may have merged it during the wait. */
        result = load(server, subject, freshness, &status, packed, error);
        if (result == 0 && !(*merged = merge(server, subject, freshness, &status, packed, error)))
            result = -1;
        heap_set_cache(had_cache);
        limiter_release(&server->merge_limiter, &active);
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
