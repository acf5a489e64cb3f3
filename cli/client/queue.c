#include "cli/client/queue.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 20
};

static const struct {
    const char *word;
    enum queue_state state;
} states[] = {
    {"RUNNING", QUEUE_RUNNING},   {"PENDING", QUEUE_PENDING}, {"CONFIGURING", QUEUE_PENDING},
    {"SUSPENDED", QUEUE_PENDING}, {"REQUEUE", QUEUE_PENDING},
};

static void run_squeue(const char *job, const char *cluster, struct buffer *output)
{
    const char *argv[] = {"squeue",
                          "--noheader",
                          "--format=%T",
                          "--states=all",
                          "--jobs",
                          job,
                          cluster ? "--clusters" : NULL,
                          cluster,
                          NULL};
    posix_spawn_file_actions_t actions;
    struct error ignored;
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started = posix_spawnp(&pid, argv[0], &actions, NULL, (char **)argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    file_read_fd(ends[0], MAX_OUTPUT_BYTES, output, &ignored);
    close(ends[0]);
    if (started)
        waitpid(pid, NULL, 0);
}

enum queue_state queue_state_of(const struct job_name *name, const char *cluster)
{
    enum queue_state state = QUEUE_ABSENT;
    struct buffer output = {0};

    run_squeue(name->job, cluster, &output);
    for (size_t i = 0; i < ARRAY_SIZE(states) && output.length && state == QUEUE_ABSENT; i++)
        if (strstr(output.data, states[i].word))
            state = states[i].state;
    buffer_free(&output);
    return state;
}
