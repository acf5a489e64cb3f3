#include "daemon/reporter/loop.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

static const double longest_alarm_s = 1e9;

struct job {
    struct job *prev, *next;
    loop_task *work, *done;
    void *context;
};

struct alarm {
    struct event *event;
    loop_task *task;
    void *context;
};

struct worker {
    pthread_cond_t wake;
    struct job *jobs;
};

static struct event_base *base;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards every list of jobs */
static struct job *posted;
static int posted_fd;

static void run_posted(evutil_socket_t fd, short events, void *unused)
{
    eventfd_t count;

    (void)events, (void)unused;
    eventfd_read(fd, &count);
    pthread_mutex_lock(&lock);
    struct job *jobs = posted;
    posted = NULL;
    pthread_mutex_unlock(&lock);

    for (struct job *job = jobs, *next; job; job = next) {
        next = job->next;
        job->done(job->context);
        free(job);
    }
}

int loop_init(struct error *error)
{
    static struct event *on_post;

    base = event_base_new();
    posted_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (!base || posted_fd < 0)
        return error_errno(error, "cannot create the event loop");
    on_post = allocated(event_new(base, posted_fd, EV_READ | EV_PERSIST, run_posted, NULL));
    return event_add(on_post, NULL);
}

struct event_base *loop_base(void)
{
    return base;
}

static void append_job(struct job **list, loop_task *work, loop_task *done, void *context)
{
    struct job *job = xcalloc(1, sizeof *job);

    *job = (struct job){.work = work, .done = done, .context = context};
    pthread_mutex_lock(&lock);
    DL_APPEND(*list, job);
    pthread_mutex_unlock(&lock);
}

void loop_post(loop_task *task, void *context)
{
    append_job(&posted, NULL, task, context);
    eventfd_write(posted_fd, 1);
}

static void on_alarm(evutil_socket_t fd, short events, void *context)
{
    const struct alarm *alarm = context;

    (void)fd, (void)events;
    alarm->task(alarm->context);
}

struct alarm *alarm_create(loop_task *task, void *context)
{
    struct alarm *alarm = xcalloc(1, sizeof *alarm);

    *alarm = (struct alarm){allocated(evtimer_new(base, on_alarm, alarm)), task, context};
    return alarm;
}

void alarm_set(struct alarm *alarm, double seconds)
{
    int64_t us = (int64_t)(fmin(fmax(seconds, 0), longest_alarm_s) * US_PER_S);

    evtimer_add(alarm->event, (&(struct timeval){us / US_PER_S, us % US_PER_S}));
}

void alarm_clear(struct alarm *alarm)
{
    evtimer_del(alarm->event);
}

void alarm_destroy(struct alarm *alarm)
{
    if (alarm)
        event_free(alarm->event);
    free(alarm);
}

static void *work_forever(void *context)
{
    struct worker *worker = context;

    for (;;) {
        pthread_mutex_lock(&lock);
        while (!worker->jobs)
            pthread_cond_wait(&worker->wake, &lock);
        struct job *job = worker->jobs;
        DL_DELETE(worker->jobs, job);
        pthread_mutex_unlock(&lock);

        job->work(job->context);
        loop_post(job->done, job->context);
        free(job);
    }
    return NULL;
}

struct worker *worker_create(void)
{
    struct worker *worker = xcalloc(1, sizeof *worker);
    pthread_t thread;

    pthread_cond_init(&worker->wake, NULL);
    if (pthread_create(&thread, NULL, work_forever, worker) != 0)
        allocated(NULL);
    pthread_detach(thread);
    return worker;
}

void worker_submit(struct worker *worker, loop_task *work, loop_task *done, void *context)
{
    append_job(&worker->jobs, work, done, context);
    pthread_cond_signal(&worker->wake);
}
