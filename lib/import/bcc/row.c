#include <stdlib.h>
#include <sys/param.h>

#include "lib/import/bcc/columns.h"
#include "lib/profile/value.h"
#include "lib/util/alloc.h"

enum {
    MAX_FIELDS = 48,
    MAX_PID = 1 << 22,
    UID_WIDTH = 6,
    TIME_WIDTH = 9,
    TIME_DECIMALS = 3,
};

struct row_fields {
    struct span items[MAX_FIELDS];
    int count;
};

static struct span unquote(struct span field)
{
    if (span_length(field) >= 2 && span_starts(field, "\"") && span_ends(field, "\""))
        return (struct span){field.at + 1, field.end - 1};
    return field;
}

/* False if there are too many to be a row. */
static bool split(struct span line, char separator, struct row_fields *fields)
{
    fields->count = 0;
    for (line = span_trim(line); !span_empty(line); span_skip_blanks(&line)) {
        struct span field = {line.at, line.at};

        while (field.end < line.end &&
               !(separator == ' ' ? is_blank(*field.end) : *field.end == separator))
            field.end++;
        line.at = field.end < line.end ? field.end + 1 : line.end;
        if (fields->count == MAX_FIELDS - 2)
            return false;
        if (!span_is(field, "<->"))
            fields->items[fields->count++] = span_trim(field);
    }
    while (fields->count > 0 && span_empty(fields->items[fields->count - 1]))
        fields->count--;
    return true;
}

static int place_of(const struct bcc_layout *layout, const char *name)
{
    int place = 0;

    while (place < layout->count && strcmp(layout->columns[place]->name, name) != 0)
        place++;
    return place;
}

static bool has(const struct bcc_layout *layout, const char *name)
{
    return place_of(layout, name) < layout->count;
}

/* tcpaccept and tcpconnect have no column of their own. Other tools share some of theirs. */
static enum bcc_tool tool_of(const struct bcc_layout *layout)
{
    bool has_ends = (has(layout, "LADDR") && has(layout, "RADDR")) ||
                    (has(layout, "SADDR") && has(layout, "DADDR")) ||
                    (has(layout, "LADDR:LPORT") && has(layout, "RADDR:RPORT"));

    if (!has_ends)
        return BCC_UNKNOWN;
    for (int i = 0; i < layout->count; i++)
        if (layout->columns[i]->tool)
            return layout->columns[i]->tool;
    if (has(layout, "TX_KB") || !has(layout, "PID"))
        return BCC_UNKNOWN;
    if (has(layout, "DPORT"))
        return BCC_CONNECT;
    return has(layout, "LPORT") && place_of(layout, "RADDR") < place_of(layout, "LADDR")
               ? BCC_ACCEPT
               : BCC_UNKNOWN;
}

bool bcc_parse_header(struct span line, struct bcc_layout *layout)
{
    struct bcc_layout found = {.separator = ' ', .last_pid = NONE};
    struct row_fields fields;

    if (span_find(line, ",") || span_find(line, ";"))
        found.separator = span_find(line, ",") ? ',' : ';';
    if (!split(line, found.separator, &fields) || fields.count > BCC_MAX_COLUMNS)
        return false;
    for (; found.count < fields.count; found.count++)
        if (!(found.columns[found.count] = bcc_column_named(unquote(fields.items[found.count]))))
            return false;
    if (!(found.tool = tool_of(&found)))
        return false;

    found.free_text = place_of(&found, "QUERY") == found.count - 1;
    found.count -= found.free_text;
    found.comm = place_of(&found, "COMM");
    if (found.comm > 0 && found.comm < found.count)
        found.pid_width = (int)(fields.items[found.comm].at - fields.items[found.comm - 1].at) - 1;
    *layout = found;
    return true;
}

bool bcc_parse_loss(struct span line, int64_t *lost)
{
    int64_t count;

    span_take(&line, "Possibly ");
    if ((!span_take(&line, "lost ") && !span_take(&line, "Lost ")) ||
        !span_take_number(&line, &count) ||
        (!span_starts(line, " samples") && !span_starts(line, " events")))
        return false;
    *lost = count;
    return true;
}

static void split_field(struct row_fields *fields, int place, const char *at)
{
    memmove(fields->items + place + 1, fields->items + place,
            (size_t)(fields->count++ - place) * sizeof *fields->items);
    fields->items[place].end = fields->items[place + 1].at = at;
}

static int64_t pid_in_last(struct span field, int digits)
{
    struct span tail = {field.end - digits, field.end};
    int64_t pid;

    if (digits < 1 || (int)span_length(field) < UID_WIDTH + digits || *tail.at == '0' ||
        !span_take_number(&tail, &pid))
        return NONE;
    return pid <= MAX_PID ? pid : NONE;
}

/* The padding after a PID gives its length, unless it fills its column. libbpf's is a digit short
 * of the longest PID: there, the reading that is closer to the previous PID wins. */
static int pid_digits(const struct bcc_layout *layout, struct span field, const char *next)
{
    int digits = layout->pid_width - (int)MIN(next - field.end - 1, layout->pid_width);
    int64_t shorter = pid_in_last(field, digits), longer = pid_in_last(field, digits + 1);

    if (digits < layout->pid_width || !known(longer))
        return known(shorter) ? digits : 0;
    if (known(shorter) && known(layout->last_pid) &&
        llabs(shorter - layout->last_pid) < llabs(longer - layout->last_pid))
        return digits;
    return digits + 1;
}

/* No blank follows TIME(s) or UID, so a value that fills its column touches the next one. */
static void separate_touching(const struct bcc_layout *layout, struct row_fields *fields)
{
    int time = place_of(layout, "TIME(s)"), uid = place_of(layout, "UID");

    if (time < MIN(layout->count, fields->count) && layout->tool != BCC_LIFE) {
        struct span decimals = span_after(fields->items[time], ".");

        if (span_length(decimals) > TIME_DECIMALS &&
            decimals.at + TIME_DECIMALS - fields->items[time].at >= TIME_WIDTH)
            split_field(fields, time, decimals.at + TIME_DECIMALS);
    }
    if (uid < MIN(layout->count, fields->count - 1) &&
        span_length(fields->items[uid]) > UID_WIDTH) {
        struct span field = fields->items[uid];

        split_field(fields, uid, field.end - pid_digits(layout, field, fields->items[uid + 1].at));
    }
}

static bool set_comm(struct span comm, struct bcc_row *row)
{
    /* Some releases print Python's spelling of bytes, and may cut its closing quote off. */
    if (span_take(&comm, "b'") && span_ends(comm, "'"))
        comm.end--;
    if (span_length(comm) >= sizeof row->comm)
        return false;
    memcpy(row->comm, comm.at, span_length(comm));
    return row->named = true;
}

/* Reads the first `count` fields as the layout's columns. */
static bool parse_fields(const struct bcc_layout *layout, const struct span *fields, int count,
                         struct bcc_row *row)
{
    int extra = count - layout->count; /* in COMM; -1 if it is empty */

    if (layout->comm < layout->count ? extra < -1 : extra != 0)
        return false;
    *row = (struct bcc_row){
        .tool = layout->tool,
        .events = 1,
        .time_of_day_ns = NONE,
        .elapsed_ns = NONE,
        .pid = NONE,
        .local.port = NONE,
        .remote.port = NONE,
        .tx_bytes = NONE,
        .rx_bytes = NONE,
        .duration_ns = NONE,
    };
    for (int i = 0; i < layout->count; i++) {
        const struct bcc_column *column = layout->columns[i];

        if (column->parse && !column->parse(unquote(fields[i > layout->comm ? i + extra : i]), row))
            return false;
    }
    if (layout->comm == layout->count)
        return true;
    if (extra < 0)
        return set_comm(span_of(""), row);
    return set_comm(
        unquote((struct span){fields[layout->comm].at, fields[layout->comm + extra].end}), row);
}

/* Whether a line without its ending has all the digits of its last value. */
static bool seems_whole(const struct bcc_layout *layout, struct span line, struct span last)
{
    if (layout->tool == BCC_LIFE || layout->tool == BCC_CONNLAT)
        return span_length(span_after(last, ".")) >= 2;
    return !layout->padded || last.end < line.end || span_length(last) >= strlen("65535");
}

bool bcc_parse_row(struct bcc_layout *layout, const struct line *line, struct bcc_row *row)
{
    struct row_fields fields;

    if (!split(line->text, layout->separator, &fields) || fields.count == 0)
        return false;
    if (layout->separator == ' ')
        separate_touching(layout, &fields);

    int count = layout->free_text ? MIN(layout->count - 1, fields.count) : fields.count;
    while (!parse_fields(layout, fields.items, count, row))
        if (++count > fields.count)
            return false;
    if (line->cut && !seems_whole(layout, line->text, fields.items[count - 1]))
        return false;
    layout->last_pid = row->pid;
    layout->padded |= is_blank(line->text.end[-1]);
    return true;
}

bool bcc_guess_layout(enum bcc_tool tool, const struct line *line, struct bcc_layout *layout)
{
    static const char *const times[] = {"", "TIME ", "TIME TIME(s) "};
    static const char *const usual[] = {
        "PID COMM IP RADDR RPORT LADDR LPORT",
        "PID COMM IP RADDR LADDR LPORT",
        "PID COMM IP SADDR DADDR DPORT",
        "PID COMM IP SADDR LPORT DADDR DPORT",
        "PID COMM IP SADDR DADDR DPORT LAT(ms)",
        "PID COMM IP SADDR LPORT DADDR DPORT LAT(ms)",
        "PID COMM IP LADDR LPORT RADDR RPORT TX_KB RX_KB MS",
        "PID COMM LADDR LPORT RADDR RPORT TX_KB RX_KB MS",
        "PID IP LADDR:LPORT T> RADDR:RPORT STATE",
        "PID IP LADDR:LPORT T> RADDR:RPORT STATE SEQ",
    };
    bool fits = false;

    for (size_t i = 0; i < ARRAY_SIZE(times) * ARRAY_SIZE(usual) && !fits; i++) {
        char *header =
            xasprintf("%s%s", times[i / ARRAY_SIZE(usual)], usual[i % ARRAY_SIZE(usual)]);
        struct bcc_layout guess;
        struct bcc_row row;

        fits = bcc_parse_header(span_of(header), &guess) && guess.tool == tool &&
               bcc_parse_row(&guess, line, &row);
        if (fits)
            *layout = guess;
        free(header);
    }
    return fits;
}
