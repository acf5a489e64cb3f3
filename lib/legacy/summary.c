#include "lib/legacy/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    FIGURES = 6,
    DIGITS_BYTES = 32,
};

static const char *const figure_names[FIGURES] = {"tx_kb",       "rx_kb",        "n_event",
                                                  "avg_latency", "avg_lifetime", "fraction_ipv6"};

static bool used_tcp(const struct net_counters *net)
{
    return net->tcp_events > 0 || net->tcp_tx_bytes > 0 || net->tcp_rx_bytes > 0;
}

static int64_t node_index(const struct profile *profile, const char *node)
{
    int64_t before = 0;

    if (!node || !table_find(&profile->nodes, &(struct node_row){.node = node}))
        return NONE;
    TABLE_FOR_EACH (const struct node_row, row, &profile->nodes)
        before += text_compare(row->node, node) < 0;
    return before;
}

/* As unsigned numbers, NONE comes last. */
static int compare_summaries(const void *first, const void *second)
{
    const struct summary *a = first, *b = second;
    const uint64_t keys[][2] = {{a->rank, b->rank},
                                {a->process->pid, b->process->pid},
                                {a->process->start_us, b->process->start_us}};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return text_compare(a->process->comm, b->process->comm);
}

struct summaries summaries_of(const struct legacy_source *source)
{
    const struct profile *profile = source->profile;
    struct summaries all = {xcalloc(table_count(&profile->processes) + 1, sizeof *all.items), 0};

    TABLE_FOR_EACH (const struct process_row, row, &profile->processes)
        if (used_tcp(&row->counters.net))
            all.items[all.count++] = (struct summary){
                row, source->rank_is_node_index ? row->rank : node_index(profile, row->node)};
    qsort(all.items, all.count, sizeof *all.items, compare_summaries);
    return all;
}

const char *summary_name(const struct summary *summary)
{
    return summary->process->comm        ? summary->process->comm
           : summary->process->row.other ? "(other)"
                                         : "?";
}

static double ratio(int64_t amount, int64_t whole)
{
    return known(amount) && whole > 0 ? (double)amount / (double)whole : NAN;
}

/* In the order of figure_names; NaN where there was nothing to measure. */
static void compute_figures(const struct summary *summary, double figures[FIGURES])
{
    const struct net_counters *net = &summary->process->counters.net;

    figures[0] = ratio(net->tcp_tx_bytes, 1024);
    figures[1] = ratio(net->tcp_rx_bytes, 1024);
    figures[2] = ratio(net->tcp_events, 1);
    figures[3] = histogram_mean(&net->connect_latency_ns) / 1e6;
    figures[4] = histogram_mean(&net->lifetime_ns) / 1e6;
    figures[5] = ratio(net->ipv6_events, net->tcp_events);
}

/* Six places at most, no trailing zeros and no exponent. */
static const char *format_figure(double value, char text[DIGITS_BYTES])
{
    int length = snprintf(text, DIGITS_BYTES, "%.6f", fmin(value, 1e20));

    while (text[length - 1] == '0')
        length--;
    text[length - (text[length - 1] == '.')] = '\0';
    return text;
}

/* Programs read this format, and it has no word for "unknown": such a figure is 0, and such a rank
 * or pid -1. */
void summary_write_text(const struct summary *summary, struct buffer *out)
{
    int64_t pid = summary->process->pid;
    double figures[FIGURES];
    char text[DIGITS_BYTES];

    buffer_printf(out, "Summary of network traffic on rank %" PRId64 ", process %" PRId64 ":\n",
                  summary->rank, pid);
    buffer_printf(out, "%-13s = %" PRId64 "\n%-13s = ", "pid", pid, "name");
    text_append_printable(out, summary_name(summary), false);
    buffer_puts(out, "\n");
    compute_figures(summary, figures);
    for (size_t i = 0; i < FIGURES; i++)
        buffer_printf(out, "%-13s = %s\n", figure_names[i],
                      isnan(figures[i]) ? "0" : format_figure(figures[i], text));
}

static struct json_object *int_or_null(int64_t value)
{
    return known(value) ? json_object_new_int64(value) : NULL;
}

struct json_object *summary_to_json(const struct summary *summary)
{
    struct json_object *object = allocated(json_object_new_object());
    double figures[FIGURES];
    char text[DIGITS_BYTES];

    json_object_object_add(object, "rank", int_or_null(summary->rank));
    json_object_object_add(object, "node", json_from_text(summary->process->node));
    json_object_object_add(object, "pid", int_or_null(summary->process->pid));
    json_object_object_add(object, "name", json_from_text(summary_name(summary)));
    compute_figures(summary, figures);
    for (size_t i = 0; i < FIGURES; i++)
        json_object_object_add(
            object, figure_names[i],
            isnan(figures[i])
                ? NULL
                : json_object_new_double_s(figures[i], format_figure(figures[i], text)));
    return object;
}

void legacy_write_text(const struct legacy_source *source, struct buffer *out)
{
    struct summaries all = summaries_of(source);

    for (size_t i = 0; i < all.count; i++)
        summary_write_text(&all.items[i], out);
    free(all.items);
}
