#include "lib/import/strace/syntax.h"

#include "lib/import/strace/arguments.h"
#include "lib/profile/value.h"
#include "lib/util/clock.h"

enum {
    MAX_PID = 1 << 22,
    MIN_UNIX_TIME_S = 100000000,
    MAX_NAME_BYTES = 40,
    MAX_NOTE_BYTES = 48, /* of a duration, or of "<unfinished ...>" */
};

/* -Y puts the command's name after its pid. */
static inline bool take_pid(struct span *line, const char *ending, int64_t *pid)
{
    struct span rest = *line;
    int64_t number;

    if (!span_take_number(&rest, &number) || number > MAX_PID)
        return false;
    if (span_starts(rest, "<"))
        rest = span_after(rest, ">");
    if (!span_take(&rest, ending) && !span_take(&rest, "\t"))
        return false;
    *pid = number;
    *line = rest;
    return true;
}

static void take_times(struct span *line, struct strace_head *head)
{
    const char *start = line->at;
    int64_t ns;

    if (span_length(*line) > 2 && start[2] == ':' && span_take_time_of_day(line, &ns)) {
        head->clock = STRACE_TIME_OF_DAY;
    } else if (!span_take_seconds(line, &ns)) {
        return;
    } else if (ns >= MIN_UNIX_TIME_S * NS_PER_S) {
        head->clock = STRACE_UNIX_TIME;
    } else {
        head->since_previous_ns = ns;
        return;
    }
    head->clock_ns = ns;
    head->clock_has_fraction = line->at - start > (int)strlen("1234567890");
    if (span_take(line, " (+")) {
        span_skip_blanks(line);
        span_take_seconds(line, &head->since_previous_ns);
        span_take(line, ")");
    }
}

static bool take_name(struct span *line, struct span *name)
{
    const char *at = line->at;

    while (at < line->end && ((*at >= 'a' && *at <= 'z') || *at == '_' || is_digit(*at)))
        at++;
    *name = (struct span){line->at, at};
    line->at = at;
    return !span_empty(*name) && !is_digit(*name->at) && span_length(*name) < MAX_NAME_BYTES;
}

static bool take_event(struct span *line, struct strace_head *head)
{
    head->name = (struct span){line->at, line->at};
    if (span_take(line, "<... ")) {
        head->kind = STRACE_RESUMED;
        return take_name(line, &head->name) && span_take(line, " resumed>");
    }
    if (span_take(line, "--- ")) {
        head->kind = STRACE_SIGNAL;
        return span_starts(*line, "SIG") || span_starts(*line, "stopped by ");
    }
    if (span_take(line, "+++ ")) {
        head->kind = STRACE_EXIT;
        return span_starts(*line, "exited with ") || span_starts(*line, "killed by ") ||
               span_starts(*line, "superseded by ");
    }
    head->kind = STRACE_CALL;
    return take_name(line, &head->name) && span_take(line, "(");
}

bool strace_parse_head(struct span line, struct strace_head *head)
{
    head->pid = head->since_previous_ns = NONE;
    head->clock = STRACE_NO_CLOCK;
    head->clock_has_fraction = false;

    span_skip_blanks(&line);
    if (span_take(&line, "[pid ")) {
        span_skip_blanks(&line);
        if (!take_pid(&line, "]", &head->pid))
            return false;
    } else {
        take_pid(&line, " ", &head->pid);
    }
    span_skip_blanks(&line);
    take_times(&line, head);
    span_skip_blanks(&line);
    while (span_starts(line, "[")) /* -n and -i */
        line = span_after(line, "] ");
    if (!take_event(&line, head))
        return false;
    head->rest = line;
    return true;
}

static const char *last_of(struct span text, char c)
{
    return memrchr(text.at, c, span_length(text));
}

/* The bracket that opens a note at the end of the text, or NULL. */
static const char *note_start(struct span text)
{
    if (span_length(text) > MAX_NOTE_BYTES)
        text.at = text.end - MAX_NOTE_BYTES;
    return last_of(text, '<');
}

static int64_t take_duration(struct span *text)
{
    const char *open = span_ends(*text, ">") ? note_start(*text) : NULL;
    int64_t ns = NONE;

    if (!open || open == text->at || open[-1] != ' ')
        return NONE;

    struct span inside = {open + 1, text->end - 1};
    if (!span_take(&inside, "unavailable"))
        span_take_seconds(&inside, &ns);
    if (!span_empty(inside))
        return NONE;
    text->end = open - 1;
    return ns;
}

static bool parse_unfinished(struct span text, struct strace_tail *tail)
{
    const char *open = span_ends(text, " ...>") ? note_start(text) : NULL;
    struct span note = {open, text.end};

    if (!open || !(span_starts(note, "<unfinished") || span_starts(note, "<detached") ||
                   span_starts(note, "<pid changed")))
        return false;
    *tail = (struct strace_tail){
        .unfinished = true,
        .duration_ns = NONE,
        .arguments_end = (size_t)(open - text.at),
        .closed = true,
    };
    return true;
}

/* Whether `) = VALUE DETAIL` has its `=` here. */
static bool parse_result(struct span text, const char *equals, struct strace_tail *tail)
{
    struct span detail = {equals, text.end};
    const char *close = equals;

    while (close > text.at && is_blank(close[-1]))
        close--;
    if (close == text.at || close[-1] != ')' || !span_take(&detail, "= "))
        return false;
    tail->value = 0;
    tail->returned = !span_take(&detail, "?");
    if (tail->returned && !argument_take_number(&detail, &tail->value))
        return false;

    tail->closed = span_empty(detail) || span_ends(detail, ")") ||
                   (span_starts(detail, "<") && span_ends(detail, ">"));
    if (!span_empty(detail) && !span_starts(detail, "<") &&
        (!span_starts(detail, " ") || (!tail->closed && last_of(detail, '"'))))
        return false;
    tail->arguments_end = (size_t)(close - 1 - text.at);
    tail->detail_at = (size_t)(detail.at - text.at);
    tail->detail_end = (size_t)(detail.end - text.at);
    return true;
}

bool strace_parse_tail(struct span text, size_t floor, struct strace_tail *tail)
{
    while (!span_empty(text) && is_blank(text.end[-1]))
        text.end--;
    if (parse_unfinished(text, tail))
        return true;

    tail->unfinished = false;
    tail->duration_ns = take_duration(&text);
    for (struct span left = {text.at + floor, text.end};
         left.at < left.end && (left.end = last_of(left, '='));) {
        if (parse_result(text, left.end, tail))
            return true;
    }
    return false;
}
