#include "server/tasks/tasks.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/wire/http.h"

enum {
    MAX_TASKS = 5,
    PAUSE_AFTER_FAILURE_S = 5,
};

struct tasks {
    struct background_task each[MAX_TASKS];
    size_t count;
    struct http_client *endpoint;
};

static void *run_task(void *argument)
{
    struct background_task *task = argument;
    struct server *server = task->server;
    struct error error;

    for (uint64_t seen_count; seen_count = notifier_count(task->notifier), !server->stopping;) {
        int result = task->work(task, &error);

        if (result < 0 && !server->stopping) {
            log_line("%s: %s", task->name, error.text);
            server->metrics.task_failures++;
            notifier_wait(&server->stop_notifier, 0,
                          clock_monotonic_us() + PAUSE_AFTER_FAILURE_S * US_PER_S);
        } else if (result == 0) {
            notifier_wait(task->notifier, seen_count, clock_monotonic_us() + US_PER_S);
        }
    }
    return NULL;
}

static int connect_endpoint(struct tasks *tasks, struct server *server, struct error *error)
{
    const struct server_config *config = &server->config->server;
    struct http_options options = {
        .site = &server->config->site,
        .url = config->forward_url,
        .ca_file = config->forward_ca_file,
        .token_file = config->forward_token_file,
        .cancel = &server->stopping,
    };

    if (!config->forward_url[0])
        return 0;
    if (!config->forward_token_file[0])
        return error_set(error, "server.forward_url needs server.forward_token_file");
    tasks->endpoint = http_client_create(&options, error);
    return tasks->endpoint ? 0 : error_prefix(error, "server.forward_url");
}

struct tasks *tasks_start(struct server *server, struct error *error)
{
    const struct background_task wanted[MAX_TASKS] = {
        {.work = task_merge_small, .name = "merging", .notifier = &server->merge_notifier},
        {.work = task_merge_large, .name = "merging", .notifier = &server->stop_notifier},
        {.work = task_end_silent_steps,
         .name = "ending silent steps",
         .notifier = &server->stop_notifier},
        {.work = task_retain, .name = "deleting old jobs", .notifier = &server->stop_notifier},
        {.work = task_forward, .name = "forwarding", .notifier = &server->forward_notifier},
    };
    struct tasks *tasks = xcalloc(1, sizeof *tasks);

    if (connect_endpoint(tasks, server, error) < 0) {
        free(tasks);
        return NULL;
    }
    for (; tasks->count < MAX_TASKS; tasks->count++) {
        struct background_task *task = &tasks->each[tasks->count];

        *task = wanted[tasks->count];
        task->server = server;
        task->endpoint = tasks->endpoint;
        if (pthread_create(&task->thread, NULL, run_task, task) != 0)
            allocated(NULL);
    }
    return tasks;
}

void tasks_stop(struct tasks *tasks)
{
    if (!tasks)
        return;
    for (size_t i = 0; i < tasks->count; i++)
        pthread_join(tasks->each[i].thread, NULL);
    http_client_destroy(tasks->endpoint);
    free(tasks);
}
