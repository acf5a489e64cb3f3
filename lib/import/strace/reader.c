#include "lib/import/strace/reader.h"

#include <sys/param.h>

#include "lib/import/strace/arguments.h"
#include "lib/import/timeline.h"

enum {
    RESULT_COLUMN = 40,     /* strace pads every call to it */
    MAX_RESULT_BYTES = 256, /* how far back a joined line may find its result */
    MIN_WRAP_WIDTH = 72,
};

#define MAX_TIME_NS (INT64_MAX / 2)

/* Cuts "strace: Process 12 attached" off the end of a line. Old releases leave out "strace: ". */
static void cut_attach_message(struct strace_reader *reader, struct span *text)
{
    if (span_empty(*text) || text->end[-1] < 'a')
        return;
    if (!span_ends(*text, "ached") && !span_ends(*text, " threads") && !span_ends(*text, "quit") &&
        !span_ends(*text, "suspended") && !span_ends(*text, " resumed"))
        return;

    const char *start = span_find(*text, "Process ");
    struct span message = span_after(*text, "Process ");
    int64_t pid;
    if (!span_take_number(&message, &pid))
        return;
    if (span_starts(message, " attached"))
        reader->last_attached = pid;
    reader->attached_threads |= span_ends(message, " threads");
    text->end = start;
    if (span_ends(*text, "strace: "))
        text->end -= strlen("strace: ");
    if (span_starts(*text, "/") && span_ends(*text, "/")) /* it was started by its path */
        text->end = text->at;
}

/* What -k, -C, -e read= and a change of personality add. */
static bool is_extra(struct strace_reader *reader, struct span text)
{
    reader->in_summary |= span_starts(text, "% time ");
    return reader->in_summary || span_empty(span_trim(text)) || span_starts(text, " > ") ||
           span_starts(text, " | ") || span_starts(text, " * ") ||
           span_find(text, "[ Process PID=") || span_starts(text, "System call usage summary");
}

/* A name that is no known call may be a new one, or the program printing "f(x) = 3". */
static bool find_type(struct strace_reader *reader, struct span text,
                      const struct strace_head *head, struct call_type **type)
{
    struct strace_tail tail;

    *type = NULL;
    if (head->kind == STRACE_SIGNAL || head->kind == STRACE_EXIT ||
        (*type = call_type_find(reader->types, head->name)))
        return true;
    if (call_name_is_known(reader->types->specs, head->name) || head->kind == STRACE_RESUMED ||
        (span_length(text) > RESULT_COLUMN && strace_parse_tail(head->rest, 0, &tail)))
        *type = call_type_add(reader->types, head->name);
    return *type != NULL;
}

static int64_t time_of(struct strace_reader *reader, const struct strace_head *head)
{
    bool use_elapsed = known(head->since_previous_ns) && !head->clock_has_fraction &&
                       !reader->ignore_elapsed && (reader->precise || !head->clock);

    if (use_elapsed)
        reader->time_ns = MIN(or_zero(reader->time_ns) + head->since_previous_ns, MAX_TIME_NS);
    else if (head->clock == STRACE_TIME_OF_DAY)
        reader->time_ns = timeline_place_ns(head->clock_ns, reader->time_ns);
    else if (head->clock == STRACE_UNIX_TIME)
        reader->time_ns = head->clock_ns;
    else
        return NONE;
    reader->precise =
        head->clock_has_fraction || (known(head->since_previous_ns) && !reader->ignore_elapsed);
    return reader->time_ns;
}

static bool moved_all_it_asked(const struct strace_draft *draft)
{
    struct span arguments = {draft->text.data, draft->text.data + draft->tail.arguments_end};
    struct span last = argument_from_end(arguments, 0);
    int64_t asked;

    if (draft->event.type->spec->flags & HAS_OFFSET)
        last = argument_from_end(arguments, 1);
    return span_take_number(&last, &asked) && span_empty(last) && asked == draft->tail.value;
}

static bool has_count(const struct strace_draft *draft)
{
    return draft->event.type->spec->moves_bytes && draft->tail.returned && draft->tail.value > 0;
}

/* What a program writes to the log's own stream appears inside the call, and may end a line with
 * something like a result. */
static bool may_continue(const struct strace_draft *draft)
{
    if (!draft->event.type)
        return false;
    if (!draft->has_tail || !draft->tail.closed)
        return true;
    return has_count(draft) && (draft->event.type->spec->flags & IS_WRITE) &&
           !moved_all_it_asked(draft);
}

/* Whether a last line without its ending has all the digits of its result. */
static bool seems_whole(const struct strace_reader *reader, const struct strace_draft *draft)
{
    if (!draft->tail.closed)
        return false;
    if (!draft->tail.returned || known(draft->tail.duration_ns))
        return true;
    return !reader->has_durations && (!has_count(draft) || moved_all_it_asked(draft));
}

/* Text after a result that is still open belongs to it only if it closes it. */
static bool find_tail(struct strace_draft *draft, size_t floor)
{
    struct span text = span_at(draft->text.data, draft->text.length);
    struct strace_tail later;

    if (!draft->has_tail)
        return strace_parse_tail(text, floor, &draft->tail);
    if (!strace_parse_tail(text, floor, &later) ||
        (!later.closed && later.arguments_end == draft->tail.arguments_end))
        return false;
    draft->tail = later;
    return true;
}

static void add_text(struct strace_reader *reader, struct span text, const struct line *line)
{
    struct strace_draft *draft = reader->open;
    size_t floor = draft->text.length - MIN(draft->text.length, MAX_RESULT_BYTES);

    if (draft->text.length < INPUT_MAX_LINE_BYTES)
        buffer_append(&draft->text, text.at, span_length(text));
    draft->last_line_bytes = span_length(line->text);
    if (!draft->event.type)
        return;

    if (find_tail(draft, floor)) {
        draft->has_tail = !line->cut || seems_whole(reader, draft);
        draft->lines_after_tail = !draft->has_tail;
    } else {
        draft->lines_after_tail++;
    }
}

/* A line of digits after one that fills the page's width is the rest of a number. */
static bool is_wrapped_number(const struct strace_reader *reader, struct span text)
{
    if (reader->wrap_width < MIN_WRAP_WIDTH || !reader->open->event.type ||
        reader->open->last_line_bytes != reader->wrap_width)
        return false;
    text = span_before(text, " <");
    while (!span_empty(text) && strchr("0123456789abcdefx", *text.at))
        text.at++;
    return span_empty(text);
}

/* Under -z and -Z, strace may print "<unfinished ...>" and go on, in the next line, with the rest
 * of the same call. */
static bool finishes_draft(const struct strace_draft *draft, struct span text)
{
    struct strace_tail tail;

    return draft && draft->has_tail && draft->tail.unfinished && draft->event.type &&
           span_length(text) > RESULT_COLUMN && strace_parse_tail(text, 0, &tail) &&
           !tail.unfinished && tail.closed;
}

static void add_stray_line(struct strace_reader *reader, struct span text, const struct line *line)
{
    bool extra = is_extra(reader, text);

    if (reader->open && !span_empty(text) && may_continue(reader->open) &&
        !(extra && reader->open->has_tail)) {
        reader->wrap_width = MAX(reader->wrap_width, reader->open->last_line_bytes);
        add_text(reader, text, line);
    } else if (extra) {
        return;
    } else if (finishes_draft(reader->open, text)) {
        buffer_set_length(&reader->open->text, reader->open->tail.arguments_end);
        reader->open->has_tail = false;
        add_text(reader, text, line);
    } else if (reader->open && is_wrapped_number(reader, text)) {
        add_text(reader, text, line);
    } else {
        skipped_add(&reader->skipped, line->number, text);
    }
}

static void open_draft(struct strace_reader *reader, const struct strace_head *head,
                       struct call_type *type, const struct line *line)
{
    struct strace_draft *draft = &reader->drafts[reader->open == &reader->drafts[0]];

    draft->event.kind = head->kind;
    draft->event.pid = head->pid;
    draft->event.time_ns = time_of(reader, head);
    draft->event.type = type;
    draft->text.length = 0;
    draft->line_number = line->number;
    draft->has_tail = false;
    draft->lines_after_tail = 0;
    reader->open = draft;
    reader->in_summary = false;
    add_text(reader, head->rest, line);
}

static void skip_rest_of_draft(struct strace_reader *reader, const struct strace_draft *draft)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s(%.80s", draft->event.type->name, draft->text.data);
    skipped_add(&reader->skipped, draft->line_number, span_of(text.data));
    reader->skipped.count += draft->lines_after_tail - 1;
    buffer_free(&text);
}

/* A call whose end never came may still be resumed. */
static const struct strace_event *close_draft(struct strace_reader *reader,
                                              struct strace_draft *draft)
{
    struct strace_event *event = &draft->event;
    const char *text = draft->text.data;

    if (draft->lines_after_tail > 0)
        skip_rest_of_draft(reader, draft);
    if (!draft->has_tail)
        draft->tail = (struct strace_tail){.unfinished = event->type != NULL,
                                           .duration_ns = NONE,
                                           .arguments_end = draft->text.length};
    if (draft->tail.unfinished && event->kind == STRACE_CALL)
        event->kind = STRACE_UNFINISHED;
    event->arguments = span_at(text, draft->tail.arguments_end);
    event->returned = draft->tail.returned;
    event->value = draft->tail.value;
    event->detail = (struct span){text + draft->tail.detail_at, text + draft->tail.detail_end};
    event->duration_ns = draft->tail.duration_ns;
    reader->has_durations |= known(event->duration_ns);
    return event;
}

static bool starts_event(struct strace_reader *reader, struct span text, struct strace_head *head,
                         struct call_type **type)
{
    if (strace_parse_head(text, head) && find_type(reader, text, head, type))
        return true;
    /* Output without a newline, or ^C, may come first. */
    text.at = span_starts(text, "^C") ? text.at + 2 : span_find(text, "[pid ");
    return text.at && strace_parse_head(text, head) && find_type(reader, text, head, type);
}

const struct strace_event *strace_reader_next(struct strace_reader *reader)
{
    struct strace_draft *previous = reader->open;
    struct strace_head head;
    struct call_type *type;

    for (struct line line; input_line(reader->input, &line);) {
        struct span text = line.text;

        cut_attach_message(reader, &text);
        if (!starts_event(reader, text, &head, &type)) {
            add_stray_line(reader, text, &line);
            continue;
        }
        open_draft(reader, &head, type, &line);
        if (previous)
            return close_draft(reader, previous);
        previous = reader->open;
    }
    reader->open = NULL;
    return previous ? close_draft(reader, previous) : NULL;
}

void strace_reader_free(struct strace_reader *reader)
{
    buffer_free(&reader->drafts[0].text);
    buffer_free(&reader->drafts[1].text);
}
