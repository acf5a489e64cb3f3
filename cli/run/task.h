/* The command that `dcprof run` profiles, and the user that it runs as. */
#pragma once

#include "lib/util/account.h"

struct task {
    pid_t pid;
    int gate;
};

/* Permanently becomes the user who ran sudo. Without sudo it stays root. */
int task_become_invoker(struct account *invoker, struct error *error);

/* Forks a process that waits to be released. */
int task_prepare(struct task *task, char **argv, struct error *error);
/* Lets it exec, and returns its wait status. */
int task_run(struct task *task);
void task_cancel(struct task *task);
