/* What the net programs tell the collector. */
#pragma once

#include <stdbool.h>

#include "bpf/common/member.h"

/* Connections that scans can find. The others are counted when they close. */
enum {
    MAX_LISTED_SOCKETS = 65536,
    MAX_LISTED_SOCKETS_PER_STEP = MAX_LISTED_SOCKETS / 4,
    MAX_LISTED_SOCKETS_PER_USER = MAX_LISTED_SOCKETS / 4 * 3,
};

/* A connection's figures. All but the last three are 0 or 1. */
enum tcp_figure {
    TCP_CONNECTS,
    TCP_HANDSHAKES, /* a connect succeeded */
    TCP_FAILURES,
    TCP_ACCEPTS,
    TCP_CLOSES,
    TCP_RETRANSMITS,
    TCP_TX_BYTES,
    TCP_RX_BYTES,
    TCP_FIGURES,
};

struct connection {
    struct event_header header;
    __u8 local[16], remote[16];
    __u16 local_port, remote_port;
    __u8 ipv6; /* false for an IPv4 address mapped into IPv6 */
    __u8 is_client;
    __u64 start_ns, established_ns, end_ns; /* 0 if it has not happened, or was not seen */
    __u64 figures[TCP_FIGURES];
};

struct connection_event {
    struct connection connection;
    __s64 change[TCP_FIGURES]; /* since its last event; negative only to correct a scan */
};

/* What the programs keep for each socket. */
struct tag {
    struct connection connection;
    __u64 reported[TCP_FIGURES];
    __u64 cookie;  /* if not 0, the copy in listed_tags is the one in use */
    __u32 scanned; /* the last scan that reported it */
    bool unlisted; /* it is open, and there was no room for that copy */
    bool finished; /* this end has shut down, so all that it will send is counted */
    bool closed;   /* its last figures have been read */
    bool claimed;  /* it is known which process it belongs to */
};

struct net_slot {
    __s64 unlisted_sockets;
    __s64 spilled[2][TCP_FIGURES]; /* what the ring had no room for, by `ipv6` */
};
