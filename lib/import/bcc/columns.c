#include "lib/import/bcc/columns.h"

#include <strings.h>

#include "lib/profile/value.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

static bool whole_number(struct span field, int64_t max, int64_t *value)
{
    return span_take_number(&field, value) && span_empty(field) && *value <= max;
}

/* libbpf's tcplife puts a time of day under TIME(s), so the value decides, not the label. */
static bool parse_time(struct span field, struct bcc_row *row)
{
    /* Events from another CPU can precede the first one, from which the tools count. */
    bool negative = span_take(&field, "-");

    if (!span_take_time_of_day(&field, &row->time_of_day_ns) &&
        !span_take_seconds(&field, &row->elapsed_ns))
        return false;
    if (negative)
        row->elapsed_ns = 0;
    return span_empty(field);
}

/* Unsigned arithmetic turns such an early event into one that is centuries late. */
static bool parse_elapsed(struct span field, struct bcc_row *row)
{
    return parse_time(field, row) || span_starts(field, "1844674407");
}

static bool parse_unused_number(struct span field, struct bcc_row *row)
{
    int64_t value;

    (void)row;
    span_take(&field, "-");
    return whole_number(field, UINT32_MAX, &value);
}

static bool parse_pid(struct span field, struct bcc_row *row)
{
    return whole_number(field, INT32_MAX, &row->pid);
}

static bool parse_ip_version(struct span field, struct bcc_row *row)
{
    row->ipv6 |= span_is(field, "6");
    return span_is(field, "4") || span_is(field, "6");
}

static bool parse_address(struct span field, struct bcc_end *end, struct bcc_row *row)
{
    char text[INET6_ADDRSTRLEN] = "";

    if (span_length(field) >= sizeof text)
        return false;
    memcpy(text, field.at, span_length(field));
    row->ipv6 |= strchr(text, ':') != NULL;
    return address_normalise(text, end->address);
}

/* ADDRESS:PORT with no brackets even for IPv6, or [ADDRESS]#PORT in totals. */
static bool parse_end(struct span field, struct bcc_end *end, struct bcc_row *row)
{
    const char *port = field.end;

    while (port > field.at && is_digit(port[-1]))
        port--;
    if (port == field.at || (port[-1] != ':' && port[-1] != '#'))
        return false;

    struct span address = {field.at, port - 1};
    if (span_take(&address, "[") && span_ends(address, "]"))
        address.end--;
    return parse_address(address, end, row) &&
           whole_number((struct span){port, field.end}, UINT16_MAX, &end->port);
}

static bool parse_local_address(struct span field, struct bcc_row *row)
{
    return parse_address(field, &row->local, row);
}

static bool parse_remote_address(struct span field, struct bcc_row *row)
{
    return parse_address(field, &row->remote, row);
}

static bool parse_local_port(struct span field, struct bcc_row *row)
{
    return whole_number(field, UINT16_MAX, &row->local.port);
}

static bool parse_remote_port(struct span field, struct bcc_row *row)
{
    return whole_number(field, UINT16_MAX, &row->remote.port);
}

static bool parse_local_end(struct span field, struct bcc_row *row)
{
    return parse_end(field, &row->local, row);
}

static bool parse_remote_end(struct span field, struct bcc_row *row)
{
    return parse_end(field, &row->remote, row);
}

/* A decimal times `unit`, to the nearest whole number. */
static bool parse_scaled(struct span field, int64_t unit, int64_t *value)
{
    int64_t whole, billionths;

    if (!span_take_number(&field, &whole) || whole >= INT64_MAX / unit - 1)
        return false;
    span_take_fraction(&field, &billionths);
    *value = whole * unit + (billionths * unit + NS_PER_S / 2) / NS_PER_S;
    return span_empty(field);
}

static bool parse_sent(struct span field, struct bcc_row *row)
{
    row->whole_kib = !span_find(field, ".");
    return parse_scaled(field, 1024, &row->tx_bytes);
}

static bool parse_received(struct span field, struct bcc_row *row)
{
    return parse_scaled(field, 1024, &row->rx_bytes);
}

static bool parse_milliseconds(struct span field, struct bcc_row *row)
{
    return parse_scaled(field, 1000000, &row->duration_ns);
}

static bool parse_total(struct span field, struct bcc_row *row)
{
    return whole_number(field, INT64_MAX, &row->events);
}

static bool parse_retransmit_kind(struct span field, struct bcc_row *row)
{
    if (span_is(field, "L>"))
        row->events = 0;
    return span_is(field, "R>") || span_is(field, "L>");
}

static bool parse_state(struct span field, struct bcc_row *row)
{
    (void)row;
    return !span_empty(field);
}

static const struct bcc_column columns[] = {
    {"TIME", parse_time, BCC_UNKNOWN},
    {"TIME(s)", parse_elapsed, BCC_UNKNOWN},
    {"UID", parse_unused_number, BCC_UNKNOWN},
    {"PID", parse_pid, BCC_UNKNOWN},
    {"COMM", NULL, BCC_UNKNOWN},
    {"IP", parse_ip_version, BCC_UNKNOWN},
    {"LADDR", parse_local_address, BCC_UNKNOWN},
    {"SADDR", parse_local_address, BCC_UNKNOWN},
    {"RADDR", parse_remote_address, BCC_UNKNOWN},
    {"DADDR", parse_remote_address, BCC_UNKNOWN},
    {"LPORT", parse_local_port, BCC_UNKNOWN},
    {"SPORT", parse_local_port, BCC_UNKNOWN},
    {"RPORT", parse_remote_port, BCC_UNKNOWN},
    {"DPORT", parse_remote_port, BCC_UNKNOWN},
    {"QUERY", NULL, BCC_CONNECT},
    {"CONNECTS", parse_total, BCC_CONNECT},
    {"LAT(ms)", parse_milliseconds, BCC_CONNLAT},
    {"TX_KB", parse_sent, BCC_UNKNOWN},
    {"RX_KB", parse_received, BCC_UNKNOWN},
    {"MS", parse_milliseconds, BCC_LIFE},
    {"LADDR:LPORT", parse_local_end, BCC_UNKNOWN},
    {"RADDR:RPORT", parse_remote_end, BCC_UNKNOWN},
    {"T>", parse_retransmit_kind, BCC_RETRANS},
    {"STATE", parse_state, BCC_UNKNOWN},
    {"SEQ", parse_unused_number, BCC_UNKNOWN},
    {"RETRANSMITS", parse_total, BCC_RETRANS},
};

const struct bcc_column *bcc_column_named(struct span name)
{
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        if (strlen(columns[i].name) == span_length(name) &&
            strncasecmp(columns[i].name, name.at, span_length(name)) == 0)
            return &columns[i];
    return NULL;
}
