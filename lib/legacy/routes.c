/* The original profiler's JSON routes and pages. */
#include <string.h>

#include "lib/legacy/summary.h"
#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "lib/util/url.h"

#define API_PREFIX "/api/get/"

/* Which processes a path asks for: all, those of a name, or those of a rank and pid. */
struct process_filter {
    const char *name;
    int64_t rank, pid;
};

static struct process_filter parse_filter(const char *words)
{
    const char *slash = strchr(words, '/');
    char *first = xstrndup(words, slash ? (size_t)(slash - words) : 0);
    struct process_filter filter = {NULL, NONE, NONE};

    if (!slash || !parse_int(first, 0, INT64_MAX, &filter.rank) ||
        !parse_int(slash + 1, 0, INT64_MAX, &filter.pid))
        filter = (struct process_filter){strcmp(words, "all") == 0 ? NULL : words, NONE, NONE};
    free(first);
    return filter;
}

static void apply_filter(struct summaries *all, struct process_filter filter)
{
    size_t kept = 0;

    for (const struct summary *each = all->items; each < all->items + all->count; each++)
        if ((!filter.name || strcmp(filter.name, summary_name(each)) == 0) &&
            (!known(filter.pid) || (each->rank == filter.rank && each->process->pid == filter.pid)))
            all->items[kept++] = *each;
    all->count = kept;
}

static char *text_of(const struct summary *items, size_t count)
{
    struct buffer text = {0};

    for (size_t i = 0; i < count; i++)
        summary_write_text(&items[i], &text);
    return buffer_take(&text);
}

/* The text is valid UTF-8 already. */
static void append_text_as_json(struct buffer *out, const struct summary *items, size_t count)
{
    char *text = text_of(items, count);

    json_append(out, allocated(json_object_new_string(text)));
    free(text);
}

static void write_answer(const struct summaries *chosen, bool text_for_each, struct buffer *out)
{
    buffer_puts(out, text_for_each ? "{\"response\":[" : "{\"response\":");
    for (size_t i = 0; i < (text_for_each ? chosen->count : 1); i++) {
        buffer_puts(out, i ? "," : "");
        append_text_as_json(out, &chosen->items[i], text_for_each ? 1 : chosen->count);
    }
    buffer_puts(out, text_for_each ? "],\"processes\":[" : ",\"processes\":[");
    for (size_t i = 0; i < chosen->count; i++) {
        buffer_puts(out, i ? "," : "");
        json_append(out, summary_to_json(&chosen->items[i]));
    }
    buffer_puts(out, "]}\n");
}

static void answer_api(struct summaries *all, const char *words, struct legacy_reply *reply)
{
    struct process_filter filter = parse_filter(words);

    apply_filter(all, filter);
    reply->content_type = "application/json";
    if (all->count || (!filter.name && !known(filter.pid))) {
        write_answer(all, filter.name, &reply->body);
        return;
    }
    char *message = xasprintf("no process %s used TCP", words);
    reply->status = 404;
    buffer_puts(&reply->body, "{\"error\":");
    json_append(&reply->body, json_from_text(message));
    buffer_puts(&reply->body, "}\n");
    free(message);
}

static void append_html(struct buffer *out, const char *utf8)
{
    for (const char *c = utf8; *c; c++)
        buffer_printf(out, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
}

static void append_link(struct buffer *out, const struct legacy_source *source, const char *page,
                        const char *label)
{
    struct buffer printable = {0};

    buffer_puts(out, "<a href=\"./");
    url_append_escaped(out, page);
    append_html(out, source->query ? source->query : "");
    buffer_puts(out, "\">");
    text_append_printable(&printable, label, false);
    append_html(out, printable.length ? printable.data : "");
    buffer_puts(out, "</a>");
    buffer_free(&printable);
}

static void write_names(const struct legacy_source *source, const struct summaries *all,
                        struct buffer *out)
{
    struct words names = {0};

    for (size_t i = 0; i < all->count; i++)
        words_add(&names, summary_name(&all->items[i]));
    buffer_puts(out, "<ul>\n");
    for (size_t i = 0; i < names.count; i++) {
        buffer_puts(out, "<li>");
        append_link(out, source, names.items[i], names.items[i]);
        buffer_puts(out, "</li>\n");
    }
    buffer_puts(out, "</ul>\n");
    words_clear(&names);
}

static void answer_page(const struct legacy_source *source, struct summaries *all, const char *name,
                        struct legacy_reply *reply)
{
    struct buffer *out = &reply->body;

    reply->content_type = "text/html; charset=utf-8";
    buffer_puts(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"color-scheme\" content=\"light dark\">\n"
                     "<title>Network traffic</title>\n<h1>Network traffic</h1>\n<nav>");
    append_link(out, source, "", "All processes");
    buffer_puts(out, " | ");
    append_link(out, source, "names", "By name");
    buffer_puts(out, "</nav>\n");
    if (strcmp(name, "names") == 0) {
        write_names(source, all, out);
        return;
    }

    apply_filter(all, (struct process_filter){name[0] ? name : NULL, NONE, NONE});
    char *text = text_of(all->items, all->count);
    buffer_puts(out, "<pre>");
    append_html(out, all->count ? text
                     : name[0]  ? "No process of that name used TCP."
                                : "No process has used TCP.");
    buffer_puts(out, "</pre>\n");
    free(text);
    if (name[0] && !all->count)
        reply->status = 404;
}

struct legacy_reply legacy_answer(const struct legacy_source *source, const char *path)
{
    struct legacy_reply reply = {.status = 200};
    struct summaries all = summaries_of(source);

    if (strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0)
        answer_api(&all, path + strlen(API_PREFIX), &reply);
    else
        answer_page(source, &all, path + (path[0] == '/'), &reply);
    free(all.items);
    return reply;
}
