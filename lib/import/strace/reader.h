/* Turns the lines of one log into events.
 *
 * On stderr, the program's output and strace's own messages land in the middle of calls, and web
 * pages wrap long lines. So an event is handed out only when the next one starts, and lines that
 * start none are joined to a call that lacks its end. Until then the event is a *draft*. */
#pragma once

#include "lib/import/format.h"
#include "lib/import/strace/calls.h"
#include "lib/import/strace/syntax.h"
#include "lib/util/buffer.h"

/* Its spans are valid until the reader's next call. */
struct strace_event {
    enum strace_kind kind;
    int64_t pid;     /* or NONE */
    int64_t time_ns; /* or NONE */
    struct call_type *type;
    struct span arguments; /* or the text of an exit */
    bool returned;
    int64_t value;
    struct span detail;
    int64_t duration_ns; /* or NONE */
};

struct strace_draft {
    struct strace_event event;
    struct buffer text; /* after the call's name */
    int64_t line_number;
    size_t last_line_bytes;
    bool has_tail;
    struct strace_tail tail;
    int64_t lines_after_tail;
};

struct strace_reader {
    struct input *input;
    struct call_types *types;
    struct skipped_lines skipped;

    int64_t time_ns;     /* the latest so far; set it to a nearby time, or NONE, at the start */
    bool precise;        /* times have fractions of a second */
    bool ignore_elapsed; /* -r counts from the last line of any log, so is no use under -ff */
    bool has_durations;
    bool attached_threads; /* tasks that no clone explains are threads of the first */
    int64_t last_attached; /* the pid in the latest "Process N attached" */

    struct strace_draft drafts[2], *open;
    size_t wrap_width;
    bool in_summary;
};

/* NULL at the end. */
const struct strace_event *strace_reader_next(struct strace_reader *reader);
/* Frees all but the input. */
void strace_reader_free(struct strace_reader *reader);
