/* One line of tcpaccept, tcpconnect, tcpconnlat, tcplife or tcpretrans, in Python or libbpf.
 *
 * The header says which columns there are. Their widths say nothing, because long values overflow,
 * and COMM may hold anything, so a row is split from both ends and COMM is what remains. */
#pragma once

#include <netinet/in.h>

#include "lib/import/input.h"

enum bcc_tool {
    BCC_UNKNOWN,
    BCC_ACCEPT,
    BCC_CONNECT,
    BCC_CONNLAT,
    BCC_LIFE,
    BCC_RETRANS,
    BCC_TOOL_COUNT,
};

enum {
    BCC_MAX_COLUMNS = 16,
    BCC_COMM_BYTES = 49, /* 16 bytes, each of which Python may replace by three */
};

struct bcc_layout {
    enum bcc_tool tool;
    const struct bcc_column *columns[BCC_MAX_COLUMNS];
    int count;
    int comm;       /* the place of COMM, or `count` */
    bool free_text; /* after the last column */
    char separator; /* a space stands for any blanks */
    int pid_width;

    /* Learnt from the rows so far. */
    int64_t last_pid;
    bool padded; /* they end in blanks */
};

struct bcc_end {
    char address[INET6_ADDRSTRLEN];
    int64_t port;
};

/* Numbers that the layout lacks are NONE. */
struct bcc_row {
    enum bcc_tool tool;
    int64_t events; /* 1, a total from -c, or 0 for a loss probe */
    int64_t time_of_day_ns, elapsed_ns;
    int64_t pid;
    bool named;
    char comm[BCC_COMM_BYTES];
    bool ipv6;
    struct bcc_end local, remote;
    int64_t tx_bytes, rx_bytes;
    bool whole_kib; /* the bytes were rounded down */
    int64_t duration_ns;
};

/* Each leaves its result alone unless the line is what it looks for. */
bool bcc_parse_header(struct span line, struct bcc_layout *layout);
bool bcc_parse_loss(struct span line, int64_t *lost);
/* Finds which of the tool's usual layouts fits a row, for a log that has lost its header. */
bool bcc_guess_layout(enum bcc_tool tool, const struct line *line, struct bcc_layout *layout);

bool bcc_parse_row(struct bcc_layout *layout, const struct line *line, struct bcc_row *row);
