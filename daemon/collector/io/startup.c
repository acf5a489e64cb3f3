#include "daemon/collector/io/startup.h"

#include "lib/profile/file_content.h"
#include "lib/util/text.h"

enum {
    /* A longer pause between two pieces of software is the program's own work. */
    LONGEST_PAUSE_US = 200000
};

void startup_note_open(struct process *process, const struct io_target *target, int64_t time_us)
{
    struct process_io *state = process_io(process);
    struct io_counters *counters = &process->counters.io;
    int64_t pause_us = or_zero(time_us - (state->loaded_us ?: process->start_us));

    if (target->kind != TARGET_FILE || text_equal(target->content, "data") ||
        path_is_virtual(target->path))
        return;
    counters->startup_opens += pause_us <= LONGEST_PAUSE_US;
    if (!text_equal(target->content, "software"))
        return;
    if (pause_us <= LONGEST_PAUSE_US)
        counters->startup_ns += pause_us * 1000;
    counters->startups = 1;
    state->loaded_us = time_us;
}
