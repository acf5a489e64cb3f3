/* What the readers passed over, counted by kind and named in the profile's quality. A new kind is a
 * row of OMISSION_KINDS. */
#pragma once

#include "lib/profile/profile.h"

// clang-format off
/* X(kind, its sentence in omissions.c, its name). A name may print the omission's number. */
#define OMISSION_KINDS(X) \
    X(LINK_TYPE, UNREAD_PACKETS, "of link type %d") \
    X(ETHER_TYPE, UNREAD_PACKETS, "of EtherType 0x%04x") \
    X(LLC_SERVICE, UNREAD_PACKETS, "of LLC service 0x%02x") \
    X(SNAP_VENDOR, UNREAD_PACKETS, "of SNAP vendor %06x") \
    X(PPP_PROTOCOL, UNREAD_PACKETS, "of PPP protocol 0x%04x") \
    X(IP_PROTOCOL, UNREAD_PACKETS, "of IP protocol %d") \
    X(UDP_TUNNEL, UNREAD_PACKETS, "in a tunnel on UDP port %d") \
    X(ENCRYPTED, UNREAD_PACKETS, "encrypted by IPsec, MACsec or WireGuard") \
    X(NOT_IP, UNREAD_PACKETS, "with something other than IP behind MPLS or a raw link") \
    X(FRAGMENT, UNREAD_PACKETS, "sent as IP fragments") \
    X(TRUNCATED, UNREAD_PACKETS, "truncated within their headers (raise tcpdump -s)") \
    X(MALFORMED, UNREAD_PACKETS, "with a malformed header") \
    X(NESTED, UNREAD_PACKETS, "with over %d nested headers") \
    X(BLOCK, UNREAD_PACKETS, "in pcapng blocks of type 0x%x") \
    X(UDP, OTHER_PACKETS, "UDP") \
    X(ROCE, OTHER_PACKETS, "RDMA (RoCE)") \
    X(SCTP, OTHER_PACKETS, "SCTP") \
    X(ICMP, OTHER_PACKETS, "ICMP") \
    X(ARP, OTHER_PACKETS, "ARP") \
    X(LEGACY, OTHER_PACKETS, "IPX, NetBIOS or AppleTalk") \
    X(CONTROL, OTHER_PACKETS, "of routing and link control") \
    X(RAW_PATH, UNREAD_CALLS, "with an address in place of a path (strace -e raw=)") \
    X(UNDECODED, UNREAD_CALLS, "with an address in place of a structure (strace -e verbose=, raw=)") \
    X(ABBREVIATED, UNREAD_CALLS, "with a shortened list of messages (raise strace -s)") \
    X(NO_RESULT, UNPLACED_CALLS, "cut off by a kill or by the end of the log") \
    X(UNKNOWN_DESCRIPTOR, UNPLACED_CALLS, "on descriptors whose opening is not in the log (strace -y names them)") \
    X(UNKNOWN_SOCKET, UNPLACED_CALLS, "on sockets of unknown kind (strace -yy names it)")
// clang-format on

#define AS_OMISSION_KIND(kind, sentence, name) OMITTED_##kind,
enum omission_kind {
    OMISSION_KINDS(AS_OMISSION_KIND) OMISSION_KIND_COUNT
};

struct omission {
    enum omission_kind kind;
    int number; /* which protocol or port; 0 where the kind's name prints none */
};

enum {
    MAX_NUMBERS_OF_A_KIND = 4
};

/* `{0}` is nothing. */
struct omissions {
    struct omission_count {
        int numbers[MAX_NUMBERS_OF_A_KIND];
        int64_t counts[MAX_NUMBERS_OF_A_KIND];
        int64_t others; /* with further numbers */
    } by_kind[OMISSION_KIND_COUNT];
};

void omissions_add(struct omissions *omissions, struct omission omission, int64_t count);
void omissions_merge(struct omissions *into, const struct omissions *from);
/* Adds to the counts and blind spots in `quality`. `warn` may be NULL; it is told of what makes
 * figures too low. */
void omissions_flush(const struct omissions *omissions, struct quality *quality,
                     void (*warn)(const char *format, ...));
