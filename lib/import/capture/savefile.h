/* The packets of a pcap or pcapng file.
 *
 * libpcap refuses a pcapng file whose interfaces differ in link type, as mergecap and dumpcap write
 * them, does not pass on its count of dropped packets, and copies each packet through stdio. */
#pragma once

#include "lib/import/capture/packet.h"
#include "lib/import/input.h"

struct savefile_interface {
    uint32_t link_type;
    uint32_t snap_length;
    uint64_t ticks_per_s;
    int64_t offset_s;
    int64_t dropped; /* or NONE */
};

/* Starts as zeros, with its input and omissions set. */
struct savefile {
    struct input *input;
    struct omissions *omissions;
    struct span unread; /* of what the input last showed */
    size_t shown_bytes;
    bool started, is_pcapng, swapped;
    size_t record_header_bytes; /* in pcap */
    struct savefile_interface *interfaces;
    size_t interface_count;
    int64_t packets;
    int64_t dropped; /* as the file reports, once it has been freed; or NONE */
    bool cut;        /* it ended inside a packet */
};

bool savefile_recognises(struct span head);
/* 1 with a packet, valid until the next call; 0 at the end; or -1. */
int savefile_next(struct savefile *file, struct packet *packet, struct error *error);
void savefile_free(struct savefile *file);
