#include "lib/import/capture/pipeline.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/util/alloc.h"

enum {
    TRACKER_BITS = 4,
    TRACKERS = 1 << TRACKER_BITS,
    BATCH_SEGMENTS = 2048,
    LOOK_AHEAD = 8,
    BATCHES = 8, /* for each worker; the reader waits when they are all full */
};

struct segment_batch {
    size_t count; /* less than full is the last */
    struct segment segments[BATCH_SEGMENTS];
};

/* With one thread there is one worker, which has no thread of its own. */
struct worker {
    struct pipeline *pipeline;
    bool has_thread;
    pthread_t thread;
    sem_t filled, emptied;
    struct segment_batch *batches;
    struct segment_batch *filling; /* the reader's */
};

struct pipeline {
    struct tracker *trackers[TRACKERS];
    struct tcp_summary *results[TRACKERS];
    struct worker *worker_of[TRACKERS];
    struct worker workers[TRACKERS];
    int worker_count;
};

/* The upper bits, because a tracker's index uses the lower ones. */
static size_t tracker_of(const struct segment *segment)
{
    return segment->hash >> (32 - TRACKER_BITS);
}

static void track_batch(struct tracker **trackers, const struct segment_batch *batch)
{
    const struct segment *const end = batch->segments + batch->count;

    for (const struct segment *segment = batch->segments; segment < end; segment++) {
        if (end - segment > 2 * LOOK_AHEAD) {
            const struct segment *soon = segment + LOOK_AHEAD, *later = soon + LOOK_AHEAD;

            tracker_fetch_slot(trackers[tracker_of(later)], later);
            tracker_fetch_connection(trackers[tracker_of(soon)], soon);
        }
        tracker_add(trackers[tracker_of(segment)], segment);
    }
}

static void finish_trackers(struct worker *worker)
{
    struct pipeline *pipeline = worker->pipeline;

    for (size_t i = 0; i < TRACKERS; i++)
        if (pipeline->worker_of[i] == worker)
            pipeline->results[i] = tracker_finish(pipeline->trackers[i]);
}

static void *work(void *argument)
{
    struct worker *worker = argument;

    for (size_t turn = 0, count = BATCH_SEGMENTS; count == BATCH_SEGMENTS; turn++) {
        const struct segment_batch *batch = &worker->batches[turn % BATCHES];

        TEMP_FAILURE_RETRY(sem_wait(&worker->filled));
        count = batch->count;
        track_batch(worker->pipeline->trackers, batch);
        sem_post(&worker->emptied);
    }
    finish_trackers(worker);
    return NULL;
}

/* Where the system refuses a thread, the reader does that worker's share. */
static void start_worker(struct pipeline *pipeline, struct worker *worker, bool with_thread)
{
    worker->pipeline = pipeline;
    worker->filling = worker->batches = xcalloc(with_thread ? BATCHES : 1, sizeof *worker->batches);
    sem_init(&worker->filled, 0, 0);
    sem_init(&worker->emptied, 0, BATCHES - 1);
    worker->has_thread = with_thread && pthread_create(&worker->thread, NULL, work, worker) == 0;
}

struct pipeline *pipeline_create(int threads, const char *node, int64_t rank)
{
    struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);

    pipeline->worker_count = MIN(MAX(threads - 1, 1), TRACKERS);
    for (int i = 0; i < TRACKERS; i++) {
        pipeline->trackers[i] = tracker_create(node, rank, TRACKERS);
        pipeline->worker_of[i] = &pipeline->workers[i % pipeline->worker_count];
    }
    for (int i = 0; i < pipeline->worker_count; i++)
        start_worker(pipeline, &pipeline->workers[i], threads > 1);
    return pipeline;
}

static void hand_over(struct worker *worker)
{
    if (worker->has_thread) {
        sem_post(&worker->filled);
        TEMP_FAILURE_RETRY(sem_wait(&worker->emptied));
        worker->filling = worker->batches + (worker->filling - worker->batches + 1) % BATCHES;
    } else {
        track_batch(worker->pipeline->trackers, worker->filling);
    }
    worker->filling->count = 0;
}

void pipeline_add(struct pipeline *pipeline, const struct segment *segment)
{
    struct worker *worker = pipeline->worker_of[tracker_of(segment)];

    worker->filling->segments[worker->filling->count++] = *segment;
    if (worker->filling->count == BATCH_SEGMENTS)
        hand_over(worker);
}

struct profile *pipeline_finish(struct pipeline *pipeline)
{
    struct worker *const end = pipeline->workers + pipeline->worker_count;

    for (struct worker *worker = pipeline->workers; worker < end; worker++)
        hand_over(worker);
    for (struct worker *worker = pipeline->workers; worker < end; worker++) {
        if (worker->has_thread)
            pthread_join(worker->thread, NULL);
        else
            finish_trackers(worker);
        sem_destroy(&worker->filled);
        sem_destroy(&worker->emptied);
        free(worker->batches);
    }

    struct tcp_summary *summary = pipeline->results[0];
    for (size_t i = 1; i < TRACKERS; i++)
        tcp_summary_merge(summary, pipeline->results[i]);
    free(pipeline);
    return tcp_summary_finish(summary);
}
