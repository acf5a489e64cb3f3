/* strace logs as an import format: which files belong together, and whose rank each is. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/import/strace/actions.h"
#include "lib/util/alloc.h"

static bool recognises(struct span bytes)
{
    struct strace_head head;
    struct strace_tail tail;

    for (struct line line; input_split_line(&bytes, &line);) {
        if (!strace_parse_head(line.text, &head))
            continue;
        if (head.kind == STRACE_EXIT || head.kind == STRACE_SIGNAL
                ? span_ends(line.text, head.kind == STRACE_EXIT ? " +++" : " ---")
                : strace_parse_tail(head.rest, 0, &tail) &&
                      call_name_is_known(strace_calls, head.name))
            return true;
    }
    return false;
}

/* Splits NAME.NUMBER, or NAME.NUMBER.gz. NONE if the path has no such ending. */
static int64_t split_suffix(const char *path, struct span *name)
{
    int64_t number;

    *name = span_of(path);
    if (span_ends(*name, ".gz"))
        name->end -= strlen(".gz");

    struct span suffix = {memrchr(name->at, '.', span_length(*name)), name->end};
    name->end = suffix.at;
    return suffix.at && span_take(&suffix, ".") && span_take_number(&suffix, &number) &&
                   span_empty(suffix) && number <= INT32_MAX
               ? number
               : NONE;
}

static char *group(const struct source *source)
{
    struct span name;

    if (source->held || !known(split_suffix(source->path, &name)))
        return NULL;
    return xstrndup(name.at, span_length(name));
}

/* As in app-rank3.strace or rank_3/trace.4711, but not crank90.strace. */
static int64_t rank_in_name(const char *path)
{
    int64_t rank = NONE, number;

    for (struct span rest = span_of(path); !span_empty(rest = span_after(rest, "rank"));) {
        struct span digits = rest;
        const char *word = rest.at - strlen("rank");

        if (word > path && isalpha((unsigned char)word[-1]))
            continue;
        if (!span_take(&digits, "-"))
            span_take(&digits, "_");
        if (span_take_number(&digits, &number) && number <= INT32_MAX)
            rank = number;
    }
    return rank;
}

/* No task has the number 0, so where a log has it, the numbers are ranks. They override a
 * rank in the path, which is the same for all the logs. */
static void name_logs(struct trace *trace, struct log *logs, struct source *sources, size_t count)
{
    bool numbered_by_rank = false;
    struct span name;

    for (size_t i = 0; i < count; i++) {
        logs[i] = (struct log){
            .trace = trace,
            .source = &sources[i],
            .suffix = split_suffix(sources[i].path, &name),
            .rank = sources[i].rank != NONE ? sources[i].rank : rank_in_name(sources[i].path),
            .first_ns = NONE,
            .last_ns = NONE,
        };
        numbered_by_rank |= logs[i].suffix == 0 && count > 1;
    }
    if (numbered_by_rank && sources->rank == NONE && known(logs->rank))
        source_warn(sources, trace->run,
                    "this and the logs named like it take their ranks from their last numbers, "
                    "not from the rank in their path; --rank overrides that");
    for (struct log *log = logs; log < logs + count; log++) {
        if (!numbered_by_rank)
            HASH_ADD(hh, trace->logs_by_suffix, suffix, sizeof log->suffix, log);
        else if (!known(log->source->rank))
            log->rank = log->suffix;
    }
    trace->one_log_for_each_task = count > 1 && !numbered_by_rank;
}

static struct profile *read_logs(struct source *sources, size_t count, struct import_run *run,
                                 struct error *error)
{
    struct profile *profile = profile_create();
    struct log *logs = xcalloc(count, sizeof *logs);
    struct trace trace = {
        .profile = profile,
        .run = run,
        .node = sources->node,
        .types.specs = strace_calls,
        .files = {.profile = profile, .node = sources->node},
    };

    name_logs(&trace, logs, sources, count);
    int status = schedule_replay(logs, count, error);
    flush_trace(&trace);

    HASH_CLEAR(hh, trace.logs_by_suffix);
    call_types_free(&trace.types);
    buffer_free(&trace.scratch);
    free(logs);
    if (status == 0)
        return profile;
    profile_destroy(profile);
    return NULL;
}

const struct import_format strace_format = {
    .name = "strace",
    .recognises = recognises,
    .group = group,
    .read = read_logs,
};
