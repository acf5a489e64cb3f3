/* dcprofd's state, and its two long-lived children. Times are monotonic microseconds. */
#pragma once

#include "daemon/supervisor/backlog.h"
#include "daemon/supervisor/spawn.h"
#include "lib/config/config.h"
#include "lib/util/buffer.h"

#define NEVER INT64_MAX

struct child {
    const char *program;
    pid_t pid; /* 0 when there is none */
    int64_t started_at;
    int64_t restart_at; /* not before */
    int64_t kill_at;    /* unless it responds before then */
    int64_t dead_by;    /* when it should have died of SIGKILL; NEVER until that is sent */
    bool is_stuck;      /* in the kernel, where not even SIGKILL ends it */
    int quick_failures; /* in a row, each soon after its start */
    int failed_exits;   /* exits in a row with a status of failure, rather than by a signal */
};

struct supervisor {
    struct config config;
    const char *config_path;
    struct account reporter_account, relay_account;
    const cpu_set_t *cpus; /* of the reporter and the relays; NULL for any */

    struct child collector;
    int frame_fd;
    bool collector_silent; /* no frame has come since the last liveness check */
    int probe_fd;          /* the connection that this check opened to it, or -1 */
    struct buffer frames;  /* the start of one that is not whole yet */

    struct child reporter;
    int message_fd, request_fd;
    bool reporter_idle;
    struct backlog backlog;

    struct {
        pid_t pid;
        uint32_t number;
    } relays[REPORTER_MAX_RELAYS];
};

/* Logs the reason and returns false if it did not start. */
bool child_start(struct child *child, struct spawn *how, int64_t now);
/* Sets restart_at. The pause doubles with each quick failure. */
void child_ended(struct child *child, int wait_status, int64_t now);
void child_kill_if_overdue(struct child *child, int64_t now);
int64_t supervisor_stall_deadline(const struct supervisor *supervisor, int64_t now);
void close_and_clear(int *fd);

void collector_start(struct supervisor *supervisor, int64_t now);
/* To be called every stall_timeout_s. Marks a collector that hangs as overdue. */
void collector_check_liveness(struct supervisor *supervisor, int64_t now);
void collector_read_frames(struct supervisor *supervisor);
void collector_ended(struct supervisor *supervisor, int wait_status, int64_t now);

void reporter_start(struct supervisor *supervisor, int64_t now);
void reporter_write_messages(struct supervisor *supervisor, int64_t now);
void reporter_read_requests(struct supervisor *supervisor);
void reporter_ended(struct supervisor *supervisor, int wait_status, int64_t now);
void relay_ended(struct supervisor *supervisor, pid_t pid);
