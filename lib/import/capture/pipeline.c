#include "lib/import/capture/pipeline.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/util/alloc.h"

enum {
    TRACKER_BITS = 4,
    TRACKERS = 1 << TRACKER_BITS,
    BATCH_SEGMENTS = 2048,
    BATCHES = 8, /* for each worker; the reader waits when they are all full */
};

struct batch {
    size_t count; /* less than full is the last */
    struct segment segments[BATCH_SEGMENTS];
};

struct worker {
    struct pipeline *pipeline;
    pthread_t thread;
    sem_t filled, emptied;
    struct batch *batches;
    struct batch *filling; /* the reader's */
};

struct pipeline {
    struct tracker *trackers[TRACKERS];
    struct profile *results[TRACKERS];
    struct worker *worker_of[TRACKERS]; /* NULL for the reader itself */
    struct worker workers[TRACKERS];
    int worker_count;
};

/* The upper bits, because a tracker's table uses the lower ones. */
static size_t tracker_of(const struct segment *segment)
{
    return segment->hash >> (32 - TRACKER_BITS);
}

static void finish_trackers(struct pipeline *pipeline, const struct worker *worker)
{
    for (size_t i = 0; i < TRACKERS; i++)
        if (pipeline->worker_of[i] == worker)
            pipeline->results[i] = tracker_finish(pipeline->trackers[i]);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0) /* interrupted */
        ;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct tracker **trackers = worker->pipeline->trackers;

    for (size_t turn = 0, count = BATCH_SEGMENTS; count == BATCH_SEGMENTS; turn++) {
        const struct batch *batch = &worker->batches[turn % BATCHES];

        wait_for(&worker->filled);
        count = batch->count;
        for (size_t i = 0; i < count; i++)
            tracker_add(trackers[tracker_of(&batch->segments[i])], &batch->segments[i]);
        sem_post(&worker->emptied);
    }
    finish_trackers(worker->pipeline, worker);
    return NULL;
}

static void free_worker(struct worker *worker)
{
    sem_destroy(&worker->filled);
    sem_destroy(&worker->emptied);
    free(worker->batches);
}

static bool start_worker(struct pipeline *pipeline, struct worker *worker)
{
    worker->pipeline = pipeline;
    worker->filling = worker->batches = xcalloc(BATCHES, sizeof *worker->batches);
    sem_init(&worker->filled, 0, 0);
    sem_init(&worker->emptied, 0, BATCHES - 1);
    if (pthread_create(&worker->thread, NULL, work, worker) == 0)
        return true;
    free_worker(worker);
    return false;
}

struct pipeline *pipeline_create(int threads, const char *node, int64_t rank)
{
    struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);

    /* Where the system refuses more threads, those that there are do the work. */
    while (pipeline->worker_count < MIN(threads - 1, TRACKERS) &&
           start_worker(pipeline, &pipeline->workers[pipeline->worker_count]))
        pipeline->worker_count++;
    for (int i = 0; i < TRACKERS; i++) {
        pipeline->trackers[i] = tracker_create(node, rank, TRACKERS);
        if (pipeline->worker_count > 0)
            pipeline->worker_of[i] = &pipeline->workers[i % pipeline->worker_count];
    }
    return pipeline;
}

void pipeline_add(struct pipeline *pipeline, const struct segment *segment)
{
    struct worker *worker = pipeline->worker_of[tracker_of(segment)];

    if (!worker) {
        tracker_add(pipeline->trackers[tracker_of(segment)], segment);
        return;
    }
    worker->filling->segments[worker->filling->count++] = *segment;
    if (worker->filling->count < BATCH_SEGMENTS)
        return;
    sem_post(&worker->filled);
    wait_for(&worker->emptied);
    worker->filling = worker->batches + (worker->filling - worker->batches + 1) % BATCHES;
    worker->filling->count = 0;
}

struct profile *pipeline_finish(struct pipeline *pipeline)
{
    for (int i = 0; i < pipeline->worker_count; i++)
        sem_post(&pipeline->workers[i].filled);
    finish_trackers(pipeline, NULL);
    for (int i = 0; i < pipeline->worker_count; i++) {
        pthread_join(pipeline->workers[i].thread, NULL);
        free_worker(&pipeline->workers[i]);
    }

    struct profile *profile = pipeline->results[0];
    for (size_t i = 1; i < TRACKERS; i++)
        profile_merge(profile, pipeline->results[i]);
    free(pipeline);
    return profile;
}
