/* Starting the programs that lie beside dcprofd, each with only what it needs. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#include "lib/util/account.h"

enum {
    SPAWN_FD_COUNT = 2
};

struct spawn {
    const char *program;
    const char *config_path;       /* NULL for no --config */
    int fds[SPAWN_FD_COUNT];       /* drop_privileges descriptors 3 and 4; -1 for none */
    const struct account *account; /* NULL stays root */
    const cpu_set_t *cpus;         /* NULL for dcprofd's own */
    bool without_network;
    /* Optional. Runs in a child that cannot be set up as above, before it exits. */
    void (*on_failure)(const char *reason);
};

/* Refuses root. */
int account_unprivileged(struct account *account, const char *user, struct error *error);
/* Reads a list such as 0-3,8. */
int cpu_list_parse(const char *text, cpu_set_t *cpus, struct error *error);

/* The child dies with dcprofd. If any step that confines it fails, it logs why and exits
 * without running the program. */
pid_t spawn(const struct spawn *how, struct error *error);
