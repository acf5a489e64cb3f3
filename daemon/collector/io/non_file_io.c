#include "daemon/collector/io/non_file_io.h"

#include <stdlib.h>

#include "daemon/collector/events.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "lib/util/alloc.h"

/* An entry of the kernel's map, as last read. It keeps the ranks, since their processes may be
 * freed first. */
struct non_file_reading {
    struct non_file_key key;
    uint64_t total;
    struct rank_key own, peer; /* the number is NONE if there is no rank */
    UT_hash_handle hh;
};

static struct rank_key rank_of(const struct process *process)
{
    return process && process->rank ? process->rank->key : (struct rank_key){.number = NONE};
}

/* Of the processes that have had this pid, the newest. */
static const struct process *process_with_pid(const struct step *step, uint64_t pid)
{
    const struct process *found = NULL;

    for (const struct process *process = step->processes; process; process = process->hh.next) {
        if (process->pid == (int64_t)pid)
            found = process;
    }
    return found;
}

static struct non_file_reading *reading_of(struct step *step, const struct non_file_key *key,
                                           const struct process *process)
{
    struct non_file_reading *reading;

    HASH_FIND(hh, step_io(step)->non_file_io, key, sizeof *key, reading);
    if (reading)
        return reading;
    reading = xcalloc(1, sizeof *reading);
    reading->key = *key;
    reading->own = rank_of(process);
    reading->peer = rank_of(process_with_pid(step, key->peer));
    HASH_ADD(hh, step_io(step)->non_file_io, key, sizeof *key, reading);
    return reading;
}

static void add_link(struct step *step, const struct rank_key *from, const struct rank_key *to,
                     int64_t bytes)
{
    struct link_row key = {
        .from_launch = known(from->number) ? from->launch : NULL,
        .from_rank = from->number,
        .to_launch = known(to->number) ? to->launch : NULL,
        .to_rank = to->number,
        .from_node = step->request.node,
        .to_node = step->request.node,
        .transport = "cma",
    };

    value_add(&profile_links(step->profile, &key)->bytes, bytes);
    table_bound(&step->profile->links);
}

static void add_increase(struct step *step, const struct non_file_reading *reading, int64_t amount)
{
    switch (reading->key.kind) {
    case NON_FILE_READ_FROM_PEER:
        add_link(step, &reading->peer, &reading->own, amount);
        break;
    case NON_FILE_WRITTEN_TO_PEER:
        add_link(step, &reading->own, &reading->peer, amount);
        break;
    case NON_FILE_ASYNC_REQUESTS:
        value_add(&step->profile->totals.calls.async_requests, amount);
        break;
    default:
        profile_note_uncounted(step->profile,
                               reading->key.kind == NON_FILE_IO_URINGS ? "io_uring" : "aio");
    }
}

static int64_t visit_entry(struct collector *collector, const void *entry_key, const void *value)
{
    const struct non_file_key *key = entry_key;
    struct step *step = step_find(collector, key->step);
    uint64_t total = *(const uint64_t *)value;

    if (!step_io(step))
        return key->step;
    events_drain_for(step, key->process);

    const struct process *process = step_process(step, key->process);
    struct non_file_reading *reading = reading_of(step, key, process);
    if (total > reading->total) {
        add_increase(step, reading, (int64_t)(total - reading->total));
        reading->total = total;
        return KEEP_ENTRY;
    }
    /* An ended process's entry is deleted only once it has stopped rising, because the process may
     * have ended after this sweep read the entry. */
    if (process != step->remainder && !known(process->end_us))
        return KEEP_ENTRY;
    HASH_DEL(step_io(step)->non_file_io, reading);
    free(reading);
    return key->step;
}

void non_file_io_collect(struct collector *collector)
{
    struct error error;

    if (hooks_sweep(collector, MAP_NON_FILE_IO, visit_entry, &error) == 0)
        return;
    STEPS_FOR_EACH (step, collector, LAYER_IO)
        step_blind_spot(step, "Links within the node are incomplete: %s.", error.text);
}

void non_file_io_forget_step(struct step_io *state)
{
    HASH_FREE_ALL(state->non_file_io);
}
