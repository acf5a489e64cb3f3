#include "daemon/reporter/loop.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

static const double longest_timer_s = 1e9;

struct queued_task {
    struct queued_task *prev, *next;
    loop_task *work, *done;
    void *context;
};

struct loop_timer {
    struct event *event;
    loop_task *task;
    void *context;
};

struct loop_worker {
    struct loop *loop;
    pthread_cond_t wake;
    struct queued_task *queue;
};

struct loop {
    struct event_base *base;
    pthread_mutex_t lock; /* guards `posted`, and the queue of every worker */
    struct queued_task *posted;
    int posted_fd;
    struct event *on_post;
};

static void run_posted(evutil_socket_t fd, short events, void *context)
{
    struct loop *loop = context;
    eventfd_t count;

    (void)events;
    eventfd_read(fd, &count);
    pthread_mutex_lock(&loop->lock);
    struct queued_task *queue = loop->posted;
    loop->posted = NULL;
    pthread_mutex_unlock(&loop->lock);

    for (struct queued_task *queued = queue, *next; queued; queued = next) {
        next = queued->next;
        queued->done(queued->context);
        free(queued);
    }
}

struct loop *loop_create(struct error *error)
{
    struct event_base *base = event_base_new();
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    if (!base || fd < 0) {
        error_errno(error, "cannot create the event loop");
        return NULL;
    }
    struct loop *loop = xcalloc(1, sizeof *loop);
    *loop = (struct loop){.base = base, .lock = PTHREAD_MUTEX_INITIALIZER, .posted_fd = fd};
    loop->on_post = allocated(event_new(base, fd, EV_READ | EV_PERSIST, run_posted, loop));
    event_add(loop->on_post, NULL);
    return loop;
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

static void enqueue(struct loop *loop, struct queued_task **queue, struct queued_task task)
{
    struct queued_task *queued = xcalloc(1, sizeof *queued);

    *queued = task;
    pthread_mutex_lock(&loop->lock);
    DL_APPEND(*queue, queued);
    pthread_mutex_unlock(&loop->lock);
}

void loop_post(struct loop *loop, loop_task *task, void *context)
{
    enqueue(loop, &loop->posted, (struct queued_task){.done = task, .context = context});
    eventfd_write(loop->posted_fd, 1);
}

static void on_timer(evutil_socket_t fd, short events, void *context)
{
    const struct loop_timer *timer = context;

    (void)fd, (void)events;
    timer->task(timer->context);
}

struct loop_timer *loop_timer_create(struct loop *loop, loop_task *task, void *context)
{
    struct loop_timer *timer = xcalloc(1, sizeof *timer);

    *timer =
        (struct loop_timer){allocated(evtimer_new(loop->base, on_timer, timer)), task, context};
    return timer;
}

void loop_timer_set(struct loop_timer *timer, double seconds)
{
    int64_t us = (int64_t)(fmin(fmax(seconds, 0), longest_timer_s) * US_PER_S);

    evtimer_add(timer->event, (&(struct timeval){us / US_PER_S, us % US_PER_S}));
}

void loop_timer_clear(struct loop_timer *timer)
{
    evtimer_del(timer->event);
}

void loop_timer_destroy(struct loop_timer *timer)
{
    if (timer)
        event_free(timer->event);
    free(timer);
}

static void *work_forever(void *context)
{
    struct loop_worker *worker = context;

    for (;;) {
        pthread_mutex_lock(&worker->loop->lock);
        while (!worker->queue)
            pthread_cond_wait(&worker->wake, &worker->loop->lock);
        struct queued_task *queued = worker->queue;
        DL_DELETE(worker->queue, queued);
        pthread_mutex_unlock(&worker->loop->lock);

        queued->work(queued->context);
        if (queued->done)
            loop_post(worker->loop, queued->done, queued->context);
        free(queued);
    }
    return NULL;
}

struct loop_worker *loop_worker_create(struct loop *loop)
{
    struct loop_worker *worker = xcalloc(1, sizeof *worker);
    pthread_t thread;

    worker->loop = loop;
    pthread_cond_init(&worker->wake, NULL);
    if (pthread_create(&thread, NULL, work_forever, worker) != 0)
        allocated(NULL);
    pthread_detach(thread);
    return worker;
}

void loop_worker_submit(struct loop_worker *worker, loop_task *work, loop_task *done, void *context)
{
    enqueue(worker->loop, &worker->queue,
            (struct queued_task){.work = work, .done = done, .context = context});
    pthread_cond_signal(&worker->wake);
}
